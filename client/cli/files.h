// Reading and writing files. Failures throw CommandError, naming the file and the cause.
#pragma once

#include <filesystem>

namespace looptune {

std::string readFile(const std::filesystem::path &path);
void writeFile(const std::filesystem::path &path, std::string_view bytes);
bool writeAll(int descriptor, std::string_view bytes);

/// So that a reader, or a crash, finds either the old bytes or the new.
void writeAtomically(const std::filesystem::path &path, std::string_view bytes);
/// For a file that the user names. A failure leaves it as it was, if it can be replaced.
void writeOutput(const std::filesystem::path &path, std::string_view bytes);
/// A short name that stands for some text, for as long as looptune is not rebuilt.
std::string nameFor(std::string_view text);

/// Atomically, through symbolic links, keeping mode and owner. Refuses if the file no longer holds `before`.
void replaceFile(const std::filesystem::path &path, const std::string &before, std::string_view after);

/// Relative to the working directory if the file is below it.
std::string shortPath(const std::filesystem::path &path);

/// A private folder that goes with this object.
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
