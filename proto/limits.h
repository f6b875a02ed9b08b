// What a daemon takes. docs/daemon.md states these.
#pragma once

#include <cstdint>

namespace looptune {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;

constexpr std::uint64_t mostModuleBytes = 128 * mebibyte;
/// With the objects that it links.
constexpr std::uint64_t mostKernelBytes = 192 * mebibyte;
constexpr std::uint64_t mostWorkloadBytes = 768 * mebibyte;
constexpr std::uint64_t mostRequestBytes = 1024 * mebibyte;
/// Any kernel fits.
constexpr std::uint64_t mostMessageBytes = 256 * mebibyte;

constexpr int mostWorkloads = 16;
constexpr int mostTries = 64;
constexpr int mostLoops = 4096;
constexpr unsigned deepestNest = 64;

} // namespace looptune
