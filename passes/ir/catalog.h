// The life of a module: LoopCatalog lists its loops before any optimisation and stamps each with a key;
// extractKernel cuts out one function with all that it reaches; applyHints puts hints on loops by key;
// Pipeline compiles as clang would, and Remarks tells by key what became of each loop.
#pragma once

#include "passes/hint/hint.h"
#include "passes/ir/llvm_fwd.h"

#include <span>

namespace looptune {

/// Names one source loop within a module. All its instantiations and inlined copies share it.
using LoopKey = unsigned;

/// In a module from a marked build, the loops' marks serve as their keys. Marks start at this number.
constexpr LoopKey firstMark = 1U << 20;
/// The key of a copy whose fate is not to be reported as its loop's.
constexpr LoopKey noKey = firstMark - 1;

struct LoopSite {
  LoopKey key = 0;
  std::optional<LoopKey> parent;
  /// The function's name and the loop's index in it, such as `saxpy:0`.
  std::string name;
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
  unsigned lastLine = 0;
  Hint written;
};

class LoopCatalog {
public:
  /// Stamps the key into each loop's start location, which passes preserve and remarks quote.
  explicit LoopCatalog(llvm::Module &module);

  /// The function's own loops, outer before inner and in the order of the source.
  [[nodiscard]] std::span<const LoopSite> sitesIn(const llvm::Function &function) const;

private:
  std::map<const llvm::Function *, std::vector<LoopSite>> sites_;
};

void stampKey(llvm::Loop &loop, LoopKey key);
std::optional<LoopKey> keyOf(const llvm::Loop &loop);
std::optional<LoopKey> keyAtLine(unsigned line);

/// Whether flang, or rustc, made the module or a part of it.
bool isFortran(const llvm::Module &module);
bool isRust(const llvm::Module &module);

/// The path of a scope's file, with its directory.
std::string pathOf(const llvm::DIScope &scope);

/// Calls `visit` on every loop of the function, outer before inner. A declaration has no loops.
void forEachLoop(llvm::Function &function, llvm::function_ref<void(llvm::Loop &)> visit);
/// Calls `visit` on every stamped loop, outer before inner.
void forEachKeyedLoop(llvm::Function &function, const std::function<void(llvm::Loop &, LoopKey)> &visit);

} // namespace looptune
