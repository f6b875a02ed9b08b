// The one way in which looptune starts another program. No shell ever sees the arguments.
#pragma once

#include "support/files.h"
#include "support/strings.h"

#include <array>
#include <functional>
#include <optional>

namespace looptune {

struct Launch {
  enum class Group : std::uint8_t { Inherited, Own, OwnSession };

  Words command;
  std::filesystem::path directory;
  /// NAME=VALUE settings that override the caller's environment.
  Words variables;
  bool inheritsEnvironment = true;
  /// The descriptors for standard input, output and error. With -1 the program shares the caller's.
  std::array<int, 3> streams{-1, -1, -1};
  Group group = Group::Inherited;
  /// The program gets no other descriptor of the caller's, and no blocked or ignored signal.
  bool isolated = false;
  /// Sent to the program if the thread that started it ends.
  int signalIfOrphaned = 0;
  /// Called in the new process before all else, to change what it sees. If it fails, it must set errno.
  std::function<bool()> prepare;
  /// Called while the new process waits to execute the program, so that a tracer can attach in time.
  std::function<void(pid_t)> beforeExec;
};

/// The number of CPUs that this process may run on.
unsigned usableCpus();
/// Calls `work` with each number below `count`, on as many threads as there are such CPUs. Rethrows a
/// failure.
void inParallel(std::size_t count, const std::function<void(std::size_t)> &work);

/// As NAME=VALUE settings.
Words ownEnvironment();

/// The file that running this name would execute, or the name itself if there is none.
std::filesystem::path onPath(const std::string &program);
bool canRun(const std::string &program);

/// Throws CommandError if the program cannot be executed.
pid_t startProcess(Launch launch);

/// Replaces this process by the program. Throws CommandError.
[[noreturn]] void becomeProcess(Words command);

/// Returns the child's status as waitpid gives it.
int waitFor(pid_t child);

/// Runs the step in a silent fork of this process. Returns whether it came to its end within a minute.
bool survivesInFork(const std::function<void()> &step);

/// A wait status in words, as in "exited with status 2".
std::string describeEnd(int status);

/// A program whose output is captured. It runs while the caller goes on, and is killed if nobody waits.
class Process {
public:
  struct Result {
    /// The exit status, or 128 plus the number of the signal that ended it.
    int status = 0;
    std::string output;
    std::string errors;
  };

  static Process start(Launch launch, std::string_view input = {});
  Process(Process &&other) noexcept;
  ~Process();

  Result wait();

private:
  Process() = default;

  pid_t pid_ = 0;
  Descriptor output_;
  Descriptor errors_;
};

inline Process::Result runProcess(Launch launch, std::string_view input = {}) {
  return Process::start(std::move(launch), input).wait();
}

} // namespace looptune
