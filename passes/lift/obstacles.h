#pragma once

#include <string>

namespace llvm {
class Instruction;
class TargetLibraryInfo;
} // namespace llvm

namespace looptune {

/// Why an instruction of a lifted nest cannot be traced, undone and replayed, in words that follow "it";
/// empty if it can.
std::string obstacleIn(const llvm::Instruction &instruction, const llvm::TargetLibraryInfo &library);

/// Whether it is a call of memcmp or bcmp, which reads as many bytes as its last argument says.
bool comparesMemory(const llvm::Instruction &instruction, const llvm::TargetLibraryInfo &library);

} // namespace looptune
