#include "client/program/build/inputs.h"

#include "support/command_error.h"

#include <absl/strings/str_cat.h>

#include <fstream>
#include <map>
#include <mutex>
#include <sys/stat.h>

namespace looptune {
namespace {

/// When the file last changed in any way. No program can set this time.
fs::file_time_type changeTimeOf(const fs::path &file) {
  struct stat status{};
  stat(file.c_str(), &status);
  return std::chrono::file_clock::from_sys(std::chrono::sys_time<std::chrono::nanoseconds>(
      std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec)));
}

} // namespace

std::string digestOfFile(const fs::path &file) try {
  // Every unit includes the same headers, so a command reads each only once.
  static std::mutex mutex;
  static std::map<std::pair<std::string, fs::file_time_type>, std::string> known;
  const std::scoped_lock lock(mutex);
  std::string &digest = known[{file, changeTimeOf(file)}];
  return digest.empty() ? digest = nameFor(readFile(file)) : digest;
} catch (const CommandError &) {
  return "";
}

void saveInputs(const fs::path &list, const std::vector<fs::path> &inputs, fs::file_time_type started) {
  std::string text;
  for (const fs::path &input : inputs) {
    absl::StrAppend(&text, input.native() + '\0', digestOfFile(input), "\n");
    if (changeTimeOf(input) > started)
      return;
  }
  writeAtomically(list, text);
}

bool areInputsUnchanged(const fs::path &list) {
  std::ifstream stream(list);
  for (std::string input, digest; std::getline(stream, input, '\0') && std::getline(stream, digest);)
    if (digestOfFile(input) != digest)
      return false;
  return stream.eof();
}

} // namespace looptune
