// How each instruction of a loop is done for the lanes of a group.
#pragma once

#include "passes/model/condition.h"
#include "passes/model/lanes.h"
#include "passes/model/refusal.h"

#include <llvm/ADT/MapVector.h>

namespace looptune {

struct LaneRecipe {
  enum class Form : std::uint8_t {
    /// All lanes agree on it, so it is done once.
    Uniform,
    /// One vector instruction.
    Widen,
    /// A call for each lane in turn.
    Replicate,
    /// The lanes' elements lie side by side, upwards or downwards.
    Consecutive,
    Reversed,
    /// An access for each lane in turn.
    LaneByLane,
    /// Each lane walks a row in an inner loop. It loads or stores 16 bytes of that for several trips at once,
    /// and shuffles turn rows into columns and back.
    RowBlock,
    /// A gather or a scatter under a mask.
    Gather
  };
  enum class Time : std::uint8_t {
    InPlace,
    /// A store of a sum that nothing else in its loop touches is made once, after that loop.
    AfterItsLoop,
    /// It is part of the model's ordered work.
    InOrder
  };

  Form form = Form::Uniform;
  Time time = Time::InPlace;
  /// Of an access: the bytes between the addresses of neighbouring lanes, if that is the same throughout.
  Term stride;
  /// Of a row block: whether its rows are walked downwards.
  bool descends = false;
};

/// Shuffles are cheap only within this many bytes of a register.
constexpr unsigned rowBlockBytes = 16;
/// The trips that one row block of the access covers.
unsigned tripsPerBlock(const llvm::Instruction &access);

/// A loop's body in vectors.
struct VectorBody {
  const llvm::Loop *loop = nullptr;
  Lanes lanes;
  llvm::DenseMap<const llvm::Instruction *, LaneRecipe> recipes{0};
  /// Some alias scopes hold only within one iteration.
  bool declaresScopes = false;
  /// The inner loops that have row blocks, by their headers, with their trip counts.
  llvm::MapVector<const llvm::BasicBlock *, Term> blockedLoops;

  /// Gives each instruction its form, other than a row block. Accesses must have their strides by then.
  Obstacle chooseForms();
  /// As "`a` uniform; `b`, `c` consecutive".
  [[nodiscard]] std::string describeAccesses(SourceNames &names) const;
};

} // namespace looptune
