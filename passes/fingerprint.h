#pragma once

#include <string>
#include <string_view>

namespace llvm {
class Function;
}

namespace looptune {

/// A digest of all the IR that `entry` reaches, without names, paths and line numbers.
/// It is much quicker on a module that has no debug information.
std::string fingerprint(const llvm::Function &entry);

/// 128 bits, in hex.
std::string digest(std::string_view bytes);

} // namespace looptune
