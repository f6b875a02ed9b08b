#pragma once

#include <filesystem>
#include <sys/types.h>
#include <vector>

namespace looptune {

using Words = std::vector<std::string>;

/// As exec takes them. They point into `words`.
std::vector<char *> argumentsOf(Words &words);

/// A file in memory. It never fills up, as a pipe does, so nobody has to drain it meanwhile.
class MemoryFile {
public:
  MemoryFile();
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::string contents() const;

private:
  int descriptor_;
};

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
  MemoryFile output_;
  MemoryFile errors_;
};

} // namespace looptune
