// Reading and writing files. Failures throw CommandError, naming the file and the cause.
#pragma once

#include <filesystem>
#include <unistd.h>
#include <utility>

namespace looptune {

namespace fs = std::filesystem;

/// Owns a file descriptor, and closes it when destroyed.
class Descriptor {
public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor &&other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor &operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { std::ignore = number_ >= 0 && close(number_) == 0; }

  [[nodiscard]] int get() const { return number_; }

private:
  int number_ = -1;
};

/// `flags` are those of open().
Descriptor openFile(const std::filesystem::path &path, int flags);

/// Unlike a pipe, a file in memory never fills up, so nobody has to drain it while a program writes.
Descriptor makeMemoryFile(std::string_view contents = {});

/// These two return false, and do not throw, if a file cannot be examined.
bool isRegularFile(const std::filesystem::path &path);
bool isSameFile(const std::filesystem::path &one, const std::filesystem::path &other);
/// Whether the path is, or would be, on a file system that is known to be this machine's own. Sockets, locks
/// and shared memory work on those, and another host cannot be using them.
bool isLocal(const std::filesystem::path &path);

std::string readFile(const Descriptor &file);
std::string readFile(const std::filesystem::path &path);
void writeFile(const std::filesystem::path &path, std::string_view bytes);

/// Writes through a temporary file, so that a reader, or a crash, finds either the old bytes or the new.
void writeAtomically(const std::filesystem::path &path, std::string_view bytes);
/// Writes a file that the user named. A failure leaves the old file as it was, if it can be replaced.
void writeOutput(const std::filesystem::path &path, std::string_view bytes);
/// A short hash of the text, for use as a file name. It may change when looptune is rebuilt.
std::string nameFor(std::string_view text);

/// Replaces a file atomically, through symbolic links, and keeps its mode and owner. Refuses if the file no
/// longer holds `before`.
void replaceFile(const std::filesystem::path &path, const std::string &before, std::string_view after);

/// The path for a message: relative to the working directory if the file is below it.
std::string shortPath(const std::filesystem::path &path);

/// A private temporary folder, which is deleted with this object.
class ScratchFolder {
public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path &path() const { return path_; }

private:
  std::filesystem::path path_;
};

} // namespace looptune
