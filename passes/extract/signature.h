#pragma once

#include "passes/extract/call_facts.h"
#include "passes/source/shape.h"

namespace looptune {

/// A function's inputs and result as the source declares them, and how they map to its IR arguments.
class Signature {
public:
  /// Where one IR argument comes from.
  struct Passing {
    enum class Way : std::uint8_t { Value, Address, Result };
    Way way = Way::Value;
    /// The argument's offset in the frame.
    std::uint64_t offset = 0;
    /// The source parameter, if this argument is the whole of a pointer.
    std::string pointer;
    bool restricted = false;
    /// For an optional argument of Fortran that goes by address: the offset of a flag that it is present.
    std::optional<std::uint64_t> presence;
  };

  struct Global {
    std::string name;
    std::string symbol;
    const Shape *shape = nullptr;
    std::uint64_t size = 0;
    bool defined = false;
    bool constant = false;
  };

  /// Rust returns an `Option<usize>` as a pair of a tag and a number. Beside these tags, the number is
  /// anything.
  struct EmptyVariants {
    unsigned tagAt = 0;
    std::vector<std::uint64_t> tags;
  };

  /// `entry` must be unoptimised for its source parameters to be found. A constant of `facts` is no input.
  Signature(const llvm::Function &entry, Shapes &shapes, const CallFacts &facts = {});

  /// All parameters, laid out as the fields of one struct.
  const Shape *frame = nullptr;
  const Shape *result = nullptr;
  std::vector<Passing> arguments;
  /// The globals that the function reaches and whose contents are not fixed.
  std::vector<Global> globals;
  EmptyVariants emptyVariants;
  /// In Rust, what a value owns or borrows is its alone. Only arguments that are not `restricted` may
  /// overlap.
  bool isRust = false;

  /// The name of every input that the user may set, such as `n`, `image.width` or `samples.size`.
  [[nodiscard]] std::vector<std::string> paths() const;
  /// The parameter that the IR argument is the whole of, if that is a number.
  [[nodiscard]] const Field *numberIn(unsigned argument) const;
};

/// Calls `code` on each of `count` frames in turn, `passes` times over.
using Caller = void(void *code, char *const *frames, std::uint64_t count, std::uint64_t passes, char *result);
constexpr const char *callerSymbol = "looptune.call";

/// Defines the Caller for functions like `entry` in its module.
void defineCaller(llvm::Function &entry, const Signature &signature);

} // namespace looptune
