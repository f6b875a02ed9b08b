// One model a loop, made once and then only read. Each part comes from one small analysis beside this file.
// The fields mean what those of v1::LoopModel do.
#pragma once

#include "passes/hint/hint.h"

#include <llvm/IR/PassManager.h>

#include <optional>

namespace llvm {
class AAResults;
class DominatorTree;
class Loop;
class ScalarEvolution;
class TargetTransformInfo;
} // namespace llvm

namespace looptune {

class SourceNames;

struct Slice {
  enum class Pattern : std::uint8_t { Invariant, Strided, Indexed };

  std::string name;
  bool stored = false;
  bool loaded = false;
  Pattern pattern = Pattern::Indexed;
  std::string stride;
  unsigned elementBytes = 0;
  bool conditional = false;
};

struct Dependence {
  std::string stored;
  std::string other;
  std::optional<std::uint64_t> distance;

  bool operator==(const Dependence &) const = default;
};

struct MemoryModel {
  MemoryModel(llvm::Loop &loop, llvm::ScalarEvolution &evolution, llvm::AAResults &aliases,
              const llvm::DominatorTree &dominators, SourceNames &names);

  std::vector<Slice> slices;
  std::vector<Dependence> dependences;
  std::string ivdepRefusal;
  std::string ivdepPromise;
};

struct Recurrence {
  enum class Kind : std::uint8_t { Induction, Reduction, Delayed, Chain };

  std::string name;
  Kind kind = Kind::Chain;
  std::string operation;
  bool floatingPoint = false;
  bool masked = false;
  bool interleaved = false;
};

std::vector<Recurrence> findRecurrences(llvm::Loop &loop, llvm::ScalarEvolution &evolution,
                                        llvm::DominatorTree &dominators, SourceNames &names);

/// Rough figures that only choose what to time.
struct CostEstimate {
  CostEstimate(llvm::Loop &loop, llvm::ScalarEvolution &evolution, const llvm::TargetTransformInfo &target);

  unsigned instructions = 0;
  unsigned narrowestBits = 64;
  unsigned widestBits = 8;
  unsigned registerBits = 0;
  unsigned registers = 0;
  unsigned carriedBits = 0;
  /// Of one iteration at width 1, 2, 4 ... 64.
  std::vector<double> atWidth;
  bool maskable = true;
};

struct LoopModel {
  /// The loop must be in LCSSA and simplified form. `written` is the hint that its source has.
  LoopModel(llvm::Loop &loop, const Hint &written, llvm::FunctionAnalysisManager &analyses,
            SourceNames &names);

  std::string tripCount;
  std::uint64_t constantTripCount = 0;
  bool innermost = false;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  MemoryModel memory;
  std::vector<Recurrence> recurrences;
  unsigned earlyExits = 0;
  std::vector<std::string> calls;
  /// All that the loop computes from is constant.
  bool closed = true;
  std::string reorders;
  std::string reassocPermittedBy;
  CostEstimate cost;
};

/// The passes that bring loops into the form that the model needs.
constexpr const char *passesBeforeModel = "function(inject-tli-mappings,loop-simplify,lcssa)";

} // namespace looptune
