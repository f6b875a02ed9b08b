// The runtime of a switching copy.
#include "passes/formats/switching.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fcntl.h>
#include <numeric>
#include <sys/mman.h>
#include <unistd.h>

namespace looptune::switching {
namespace {

Header *header = nullptr;
/// What the clock shows for no work at all.
std::uint64_t idleTicks = UINT64_MAX;
/// The ticks of all the calls that this thread has finished.
thread_local std::uint64_t finishedTicks = 0;
thread_local unsigned arm = 0;

[[gnu::constructor]] void mapFile() {
  const char *name = std::getenv(fileVariable);
  const int file = name ? open(name, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0)
    return;
  void *mapped =
      mmap(nullptr, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
  header = mapped == MAP_FAILED ? nullptr : static_cast<Header *>(mapped);
  close(file);
  constexpr int readings = 64;
  for (int reading = 0; reading < readings; ++reading) {
    const std::uint64_t start = host::ticks();
    idleTicks = std::min(idleTicks, host::ticks() - start);
  }
}

std::uint64_t *words() {
  return reinterpret_cast<std::uint64_t *>(header);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the plugin calls them by these names.
extern "C" Call looptune_switching_enter(std::uint32_t slot) {
  arm = 0;
  if (!header || slot >= header->slots)
    return {};
  Nest &nest = reinterpret_cast<Nest *>(header + 1)[slot];
  if (std::atomic_ref(nest.isTooBrief).load(std::memory_order_relaxed) != 0)
    return {};
  const std::uint64_t call = std::atomic_ref(nest.calls).fetch_add(1, std::memory_order_relaxed);
  constexpr std::uint64_t fewestJudged = 1 << 14;
  if (call >= fewestJudged && std::has_single_bit(call) &&
      std::reduce(nest.ticks.begin(), nest.ticks.end()) < call * leastTicksPerCall)
    std::atomic_ref(nest.isTooBrief).store(1, std::memory_order_relaxed);
  const std::uint64_t turn = turnOf(call) % mostTurns;
  const auto place = static_cast<std::uint64_t>(&nest.ticks[turn] - words());
  arm = header->armAt(turn);
  return {host::ticks() - finishedTicks, place};
}

extern "C" std::uint32_t looptune_switching_arm() {
  return arm;
}

extern "C" void looptune_switching_leave(Call call) {
  if (call.place == 0)
    return;
  const std::uint64_t ticks = host::ticks() - finishedTicks - call.start;
  finishedTicks += ticks;
  std::atomic_ref(words()[call.place])
      .fetch_add(ticks - std::min(ticks, idleTicks), std::memory_order_relaxed);
}
// NOLINTEND(readability-identifier-naming)

} // namespace looptune::switching
