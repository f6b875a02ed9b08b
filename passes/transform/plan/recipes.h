// How each instruction of a loop is done for the lanes of a group.
#pragma once

#include "passes/model/condition.h"
#include "passes/model/lanes.h"
#include "passes/model/refusal.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Instructions.h>

namespace looptune {

struct LaneRecipe {
  enum class Form : std::uint8_t {
    /// All lanes agree on it, so it is done once.
    Uniform,
    /// One vector instruction.
    Widen,
    /// A call for each lane in turn.
    Replicate,
    /// A function of libm in vectors, with a call for each lane whose rounding is in doubt.
    Math,
    /// The lanes' elements lie side by side, upwards or downwards.
    Consecutive,
    Reversed,
    /// An access for each lane in turn.
    LaneByLane,
    /// Each lane walks a row in an inner loop. It loads or stores 16 bytes of that for several trips at once,
    /// and shuffles turn rows into columns and back.
    RowBlock,
    /// A gather or a scatter under a mask.
    Gather,
    /// The lanes' elements are fields of small structs that lie side by side. Shuffles pick or merge them.
    Interleaved,
    /// A store whose lanes, as far as its mask has them, go one after another.
    Packed
  };
  enum class Time : std::uint8_t {
    InPlace,
    /// A store of a sum that nothing else in its loop touches is made once, after that loop.
    AfterItsLoop,
    /// It is part of the model's ordered work.
    InOrder,
    /// Another instruction does it: the store of a struct's last field, or what takes a call's result apart.
    WithAnother
  };

  Form form = Form::Uniform;
  Time time = Time::InPlace;
  /// Of an access: the bytes between the addresses of neighbouring lanes, if that is the same throughout.
  Term stride;
  /// Of a row block: whether its rows are walked downwards.
  bool descends = false;
  /// Of an interleaved store: the stores of all the fields, by rising address.
  std::vector<llvm::StoreInst *> fields;
  /// Of an interleaved load: which field it reads, if its block reads them all.
  std::optional<unsigned> field;
};

constexpr std::int64_t mostInterleavedFields = 4;
/// Shuffles are cheap only within this many bytes of a register.
constexpr unsigned rowBlockBytes = 16;
/// The trips that one row block of the access covers.
unsigned tripsPerBlock(const llvm::Instruction &access);

/// Whether it takes the real or the imaginary part of what a call has just given.
bool isPartOfCall(const llvm::Instruction &instruction);

/// Which lanes get a turn at ordered work that lies under branches.
struct Turns {
  /// Where each turn starts. Null if there is no such work.
  llvm::BasicBlock *start = nullptr;
  /// The lanes are those in the masks of these blocks, or all if there are none.
  std::vector<const llvm::BasicBlock *> blocks;
};

/// A loop's body in vectors.
struct VectorBody {
  const llvm::Loop *loop = nullptr;
  Lanes lanes;
  llvm::DenseMap<const llvm::Instruction *, LaneRecipe> recipes{0};
  /// Some alias scopes hold only within one iteration.
  bool declaresScopes = false;
  /// Its calls must leave errno as the last lane to set it does.
  bool ordersErrno = false;
  Turns turns;
  /// The inner loops that have row blocks, by their headers, with their trip counts.
  llvm::MapVector<const llvm::BasicBlock *, Term> blockedLoops;

  /// Gives each instruction its form, other than a row block, or a packed or interleaved store. Accesses must
  /// have their strides by then.
  Obstacle chooseForms();
  [[nodiscard]] bool isOwn(const llvm::Instruction &instruction) const;
  /// As "`a` uniform; `b`, `c` consecutive".
  [[nodiscard]] std::string describeAccesses(SourceNames &names) const;
};

} // namespace looptune
