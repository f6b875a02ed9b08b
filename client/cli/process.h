#pragma once

#include <filesystem>
#include <sys/types.h>
#include <vector>

namespace looptune {

using Words = std::vector<std::string>;

/// A program that runs while the caller goes on. No shell sees its arguments.
class Process {
public:
  struct Result {
    int status = 0;
    std::string output;
    std::string errors;
  };

  /// Throws CommandError if it cannot be started.
  explicit Process(Words command, const std::filesystem::path &directory = {}, std::string_view input = {});
  Process(const Process &) = delete;
  Process &operator=(const Process &) = delete;
  ~Process();

  Result wait();

private:
  pid_t pid_ = 0;
  int output_;
  int errors_;
};

} // namespace looptune
