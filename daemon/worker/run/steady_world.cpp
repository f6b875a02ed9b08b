#include "daemon/worker/run/steady_world.h"

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <sys/time.h>

namespace looptune {
namespace {

/// Each reading is a second later, so that a wait for some time to pass ends.
std::time_t now = 0;

std::time_t steadyTime(std::time_t *out) {
  ++now;
  if (out)
    *out = now;
  return now;
}

std::clock_t steadyClock() {
  return ++now * CLOCKS_PER_SEC;
}

int steadyTimeOfDay(timeval *out, void * /*zone*/) {
  *out = {++now, 0};
  return 0;
}

int steadyClockTime(clockid_t /*clock*/, timespec *out) {
  *out = {++now, 0};
  return 0;
}

std::chrono::nanoseconds steadyChrono() {
  return std::chrono::seconds(++now);
}

} // namespace

void *steadyReplacement(std::string_view name) {
  if (name == "time")
    return reinterpret_cast<void *>(steadyTime);
  if (name == "clock")
    return reinterpret_cast<void *>(steadyClock);
  if (name == "gettimeofday")
    return reinterpret_cast<void *>(steadyTimeOfDay);
  if (name == "clock_gettime")
    return reinterpret_cast<void *>(steadyClockTime);
  if (name == "_ZNSt6chrono3_V212steady_clock3nowEv" || name == "_ZNSt6chrono3_V212system_clock3nowEv")
    return reinterpret_cast<void *>(steadyChrono);
  return nullptr;
}

void rewindWorld() {
  now = 0;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the seed that a C program starts with.
  std::srand(1);
  srand48(1);
}

} // namespace looptune
