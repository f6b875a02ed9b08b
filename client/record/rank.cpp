// A rank that srun starts is no descendant of looptune's, and may be on another host. So before any of its
// code runs it becomes a profiler, which starts it again as a child.
#include "client/record/dry_run.h"

#include <alloca.h>
#include <array>
#include <cstring>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

namespace looptune::recording {
namespace {

bool isTraced() {
  std::array<char, 1024> status{};
  const int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  const bool known = read(file, status.data(), status.size() - 1) > 0;
  close(file);
  return !known || !std::strstr(status.data(), "TracerPid:\t0\n");
}

[[gnu::used, gnu::section(".preinit_array")]] void (*const atStart)(int, char **,
                                                                    char **) = looptune_sample_self;

} // namespace

void looptune_sample_self(int count, char **arguments, char **variables) {
  // The C library has not set up `getenv` yet.
  const std::size_t length = std::strlen(samplerVariable);
  const char *sampler = nullptr;
  for (char **each = variables; *each; ++each)
    if (std::strncmp(*each, samplerVariable, length) == 0 && (*each)[length] == '=')
      sampler = *each + length + 1;
  if (!sampler || count < 1 || isTraced())
    return;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const std::array start{sampler, "sample", "--", reinterpret_cast<const char *>(getauxval(AT_EXECFN))};
  auto *command = static_cast<char **>(alloca((start.size() + count) * sizeof(char *)));
  std::memcpy(static_cast<void *>(command), static_cast<const void *>(start.data()), sizeof start);
  std::memcpy(static_cast<void *>(command + start.size()), static_cast<void *>(arguments + 1),
              count * sizeof(char *));
  execve(sampler, command, variables);
}

} // namespace looptune::recording
