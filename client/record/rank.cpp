// A rank that srun starts is no descendant of looptune's, and may be on another host. So before any of its
// code runs it becomes a profiler, which starts it again as a child.
#include "client/record/dry_run.h"

#include <climits>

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
  static std::array<char, std::size_t{2} * PATH_MAX> note;
  const ssize_t length = readlink("/proc/self/exe", note.data(), PATH_MAX);
  if (length <= 0 || count < 1 || isTraced())
    return;
  std::memcpy(&note[length], tracerNoteSuffix, std::strlen(tracerNoteSuffix) + 1);
  const int file = open(note.data(), O_RDONLY | O_CLOEXEC);
  const bool isWanted = read(file, note.data(), note.size() - 2) > 0;
  close(file);
  if (!isWanted)
    return;
  const char *sampler = note.data();
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto *self = reinterpret_cast<const char *>(getauxval(AT_EXECFN));
  const std::array start{sampler, "sample", "--", sampler + std::strlen(sampler) + 1, self};
  auto *command = static_cast<char **>(alloca((start.size() + count) * sizeof(char *)));
  std::memcpy(static_cast<void *>(command), static_cast<const void *>(start.data()), sizeof start);
  std::memcpy(static_cast<void *>(command + start.size()), static_cast<void *>(arguments + 1),
              count * sizeof(char *));
  execve(sampler, command, variables);
}

} // namespace looptune::recording
