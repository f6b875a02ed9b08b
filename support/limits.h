// The limits on what looptune accepts. docs/internals/daemon.md states those on a request.
#pragma once

#include <cstdint>

namespace looptune {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;

constexpr std::uint64_t mostModuleBytes = 128 * mebibyte;
/// A kernel's size includes the objects that it links.
constexpr std::uint64_t mostKernelBytes = 192 * mebibyte;
constexpr std::uint64_t mostWorkloadBytes = 768 * mebibyte;
constexpr std::uint64_t mostRequestBytes = 1024 * mebibyte;
/// The limit on one gRPC message, which is large enough for any kernel.
constexpr std::uint64_t mostMessageBytes = 256 * mebibyte;

constexpr int mostWorkloads = 16;
constexpr int mostTries = 64;
constexpr int mostTraceLines = 20000;
constexpr int mostLoops = 4096;
constexpr unsigned deepestNest = 64;
constexpr unsigned mostShortenedLoops = 64;
/// An address with more terms than this is treated as one that depends on data.
constexpr unsigned mostTermsInAddress = 256;
/// Polly's time grows steeply with both of these, in one nest.
constexpr std::size_t mostInstructionsForPolly = 300;
constexpr std::size_t mostLoopsForPolly = 12;

} // namespace looptune
