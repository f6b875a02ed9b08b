// The loop model describes one loop in the names of its source: the memory that it touches, the values that
// it carries between iterations, and roughly what it costs. It is built once, then only read, and it never
// changes IR. The fields mean the same as those of v1::LoopModel and wire::Cost in proto/.
//
// The caller inlines and simplifies the module and runs `passesBeforeModel`. LoopModel then has four stages:
//
//   1. memory.cpp       groups the accesses of model/access.h into slices, and lists their dependences.
//   2. recurrences.cpp  names each value of model/carried.h.
//   3. cost.cpp         estimates the cost of one iteration at each vector width.
//   4. loop_model.cpp   adds the trip count, inputs, outputs and calls, and asks FloatOrder about reordering.
//
// The worker sends the model to the daemon, whose search picks candidate hints from it, and `looptune
// explain` prints it. The compiler plugin builds only the MemoryModel, to recheck an ivdep hint from a lock.
//
// For example, with `float *out, *in` and AVX2 (znver3):
//
//   for (int i = 0; i < n; i++) {
//     out[i + 2] = out[i] + in[2 * i];
//     sum += in[2 * i];
//   }
//
//   slices       `out` is loaded and stored with stride 1; `in` is only loaded, with stride 2.
//   dependences  `out` depends on itself at distance 2; `out` may overlap `in`, so that one has no distance.
//   recurrences  `i` is an induction with step 1; `sum` is a floating-point sum reduction.
//   cost         7, 9, 13 and 21 at widths 1, 2, 4 and 8. The load from `in` is paid for lane by lane.
//
// The proven dependence sets `ivdepRefusal`, so ivdep is never tried. The reduction sets `reorders`, so the
// loop is vectorised only if the user allows reassociation.
#pragma once

#include "passes/hint/hint.h"
#include "passes/model/carried.h"

#include <llvm/IR/PassManager.h>

namespace looptune {

class SourceNames;

struct Slice {
  enum class Pattern : std::uint8_t { Invariant, Strided, Indexed };

  static constexpr const char *nameless = "memory";

  std::string name;
  bool stored = false;
  bool loaded = false;
  Pattern pattern = Pattern::Indexed;
  std::string stride;
  unsigned elementBytes = 0;
  bool conditional = false;
  bool consecutive = false;
  /// Its first store, or else its first load.
  llvm::Instruction *access = nullptr;
};

struct Dependence {
  std::string stored;
  std::string other;
  std::optional<std::uint64_t> distance;
  /// `other` is constant, so the two cannot meet, though LLVM's vectoriser does not see that.
  bool withConstant = false;

  bool operator==(const Dependence &) const = default;
};

bool isConstantData(const llvm::Value &address);

struct MemoryModel {
  MemoryModel(llvm::Loop &loop, llvm::ScalarEvolution &evolution, llvm::AAResults &aliases,
              const llvm::DominatorTree &dominators, SourceNames &names);

  std::vector<Slice> slices;
  std::vector<Dependence> dependences;
  std::string ivdepRefusal;
  std::string ivdepPromise;
};

struct Recurrence {
  std::string name;
  Carried::Kind kind = Carried::Kind::Serial;
  std::string operation;
  bool floatingPoint = false;
  bool masked = false;
  bool interleaved = false;
  llvm::PHINode *phi = nullptr;
};

std::vector<Recurrence> findRecurrences(llvm::Loop &loop, llvm::ScalarEvolution &evolution,
                                        SourceNames &names);

/// Rough figures that are used only to choose which candidates to time.
struct CostEstimate {
  CostEstimate(llvm::Loop &loop, llvm::ScalarEvolution &evolution, const llvm::TargetTransformInfo &target);

  unsigned instructions = 0;
  unsigned narrowestBits = 64;
  unsigned widestBits = 8;
  unsigned registerBits = 0;
  unsigned registers = 0;
  unsigned carriedBits = 0;
  /// The cost of one iteration at width 1, 2, 4 ... 64.
  std::vector<double> atWidth;
  bool maskable = true;
};

struct LoopModel {
  /// The loop must be in LCSSA and simplified form. `written` is the hint that its source has.
  LoopModel(llvm::Loop &loop, const Hint &written, llvm::FunctionAnalysisManager &analyses,
            SourceNames &names);

  /// The variable that counts its iterations, if that has a name.
  std::string counter;
  std::string tripCount;
  std::uint64_t constantTripCount = 0;
  /// `tripCount` is short, and in the source's names alone.
  bool countIsNamed = false;
  /// The count moves with the index of the loop around it.
  bool countVaries = false;
  bool innermost = false;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  MemoryModel memory;
  std::vector<Recurrence> recurrences;
  unsigned earlyExits = 0;
  std::vector<std::string> calls;
  /// Whether the loop computes from constants alone.
  bool closed = true;
  std::string reorders;
  std::string reassocPermittedBy;
  CostEstimate cost;
};

/// The passes that bring loops into the form that the model needs.
constexpr const char *passesBeforeModel = "function(inject-tli-mappings,loop-simplify,lcssa)";

} // namespace looptune
