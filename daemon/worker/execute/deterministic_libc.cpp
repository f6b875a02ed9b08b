// Code that reads a clock or draws random numbers could never be compared with a variant of itself. So its
// clock is a counter, and both the counter and `rand` are reset before each call whose result matters.
#include "daemon/worker/execute/host_symbols.h"

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <sys/time.h>

namespace looptune {
namespace {

/// Each reading is a second later, so that a wait for some time to pass ends.
std::time_t now = 0;

std::time_t fixedTime(std::time_t *out) {
  ++now;
  if (out)
    *out = now;
  return now;
}

std::clock_t fixedClock() {
  return ++now * CLOCKS_PER_SEC;
}

int fixedTimeOfDay(timeval *out, void * /*zone*/) {
  *out = {++now, 0};
  return 0;
}

int fixedClockTime(clockid_t /*clock*/, timespec *out) {
  *out = {++now, 0};
  return 0;
}

std::chrono::nanoseconds fixedChrono() {
  return std::chrono::seconds(++now);
}

} // namespace

void *deterministicReplacement(std::string_view name) {
  if (name == "time")
    return reinterpret_cast<void *>(fixedTime);
  if (name == "clock")
    return reinterpret_cast<void *>(fixedClock);
  if (name == "gettimeofday")
    return reinterpret_cast<void *>(fixedTimeOfDay);
  if (name == "clock_gettime")
    return reinterpret_cast<void *>(fixedClockTime);
  if (name == "_ZNSt6chrono3_V212steady_clock3nowEv" || name == "_ZNSt6chrono3_V212system_clock3nowEv")
    return reinterpret_cast<void *>(fixedChrono);
  return nullptr;
}

void resetDeterministicLibc() {
  now = 0;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the seed that a C program starts with.
  std::srand(1);
  srand48(1);
}

} // namespace looptune
