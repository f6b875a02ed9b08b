#include "client/program/profile/outputs.h"

#include "client/cc/command_log.h"
#include "support/comparator.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <regex>
#include <sys/stat.h>

namespace looptune {
namespace {

constexpr const char *standardOutput = "standard output";

/// Masks each number that has a unit of time or rate, or follows a word for time. A time that a program
/// prints may be steady from run to run, but it is what a hint is meant to change.
std::string withoutTimes(absl::string_view line) {
  constexpr std::size_t longest = 400;
  static const std::regex time(
      R"( *[\d.]+(e[-+]?\d+)? *([mun]?s|sec|secs|seconds|fps|\w*flops|\w*(b|ops|items?)/s(ec)?)\b)"
      R"(|\b(time|elapsed|took)[ :=]+[\d.:]+(e[-+]?\d+)? *([mun]?s\b)?)",
      std::regex::icase);
  const std::string lower = absl::AsciiStrToLower(line);
  const bool mayHaveOne =
      line.size() <= longest && (absl::StrContains(lower, 's') || absl::StrContains(lower, 't'));
  return mayHaveOne ? std::regex_replace(std::string(line), time, "#") : std::string(line);
}

std::vector<std::size_t> digestLines(const std::string &bytes) {
  const auto digest = [](absl::string_view text) {
    return std::hash<std::string_view>()({text.data(), text.size()}) | 1;
  };
  if (bytes.find('\0') != std::string::npos)
    return {digest(bytes)};
  // Text of a mebibyte or more is taken to be data, and its times are not masked.
  const bool masks = bytes.size() < (1U << 20);
  std::vector<std::size_t> digests;
  for (const absl::string_view line : absl::StrSplit(bytes, '\n'))
    digests.push_back(masks ? digest(withoutTimes(line)) : digest(line));
  // A final newline does not begin another line.
  if (bytes.empty() || bytes.ends_with('\n'))
    digests.pop_back();
  return digests;
}

std::string_view bytesOf(const std::vector<std::size_t> &digests) {
  return {reinterpret_cast<const char *>(digests.data()), digests.size() * sizeof digests[0]};
}

/// Uses the inode's change time, since a program can set the modification time to anything.
bool changedSince(const fs::path &file, fs::file_time_type start) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return false;
  const std::chrono::sys_time<std::chrono::nanoseconds> changed(
      std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec));
  return std::chrono::file_clock::from_sys(changed) >= start;
}

} // namespace

Words filesWritten(const WorkloadCommand &command, const Build &build, fs::file_time_type start) {
  constexpr std::size_t mostVisited = 100'000;
  constexpr std::size_t mostFiles = 200;
  std::vector<fs::path> places;
  for (const std::string &word : command.words)
    for (const std::string &part : splitCommand(word))
      for (const std::string &name : {word, part, part.substr(part.find_last_of("=>") + 1)})
        if (!name.empty() && name != "/")
          places.push_back(fs::path(command.directory) / name);
  places.emplace_back(command.directory);

  std::set<std::string> files;
  std::error_code error;
  for (std::size_t next = 0; next < places.size() && files.size() < mostFiles; ++next) {
    const fs::path place = places[next];
    if (changedSince(place, start) && !build.contains(fs::weakly_canonical(place, error)))
      files.insert(fs::weakly_canonical(place, error));
    for (const fs::directory_entry &entry : fs::directory_iterator(place, error))
      // CTest keeps its own logs in Testing.
      if (places.size() < mostVisited && !entry.is_symlink(error) &&
          !isAny(entry.path().filename(), {".git", stateName, "Testing"}))
        places.push_back(entry);
  }
  return {files.begin(), files.end()};
}

ExpectedOutputs::Digests ExpectedOutputs::digestsOf(const Run &run) const {
  Digests digests;
  // A benchmark's table is all times and counts.
  if (run.benchmarks.empty())
    digests[standardOutput] = digestLines(run.output);
  for (const std::string &file : files_)
    if (changedSince(file, run.start))
      digests[shortPath(file)] = digestLines(readFile(file));
  return digests;
}

void ExpectedOutputs::learn(const Run &plain) {
  for (const auto &[name, lines] : digestsOf(plain)) {
    std::vector<std::size_t> &expected = expected_.try_emplace(name, lines).first->second;
    if (expected.size() != lines.size())
      expected = {0};
    for (std::size_t at = 0; at < std::min(expected.size(), lines.size()); ++at)
      expected[at] = expected[at] == lines[at] ? lines[at] : 0;
  }
}

std::string ExpectedOutputs::differenceIn(const Run &run) const {
  if (!run.failure.empty())
    return run.failure;
  Digests actual = digestsOf(run);
  for (const auto &[name, expected] : expected_) {
    const std::vector<std::size_t> &lines = actual[name];
    if (expected == std::vector<std::size_t>{0})
      continue;
    const auto lineAt = [&](std::size_t offset) -> Comparator::Element {
      const std::size_t line = offset / sizeof expected[0];
      const bool varies = line < expected.size() && expected[line] == 0;
      return {varies ? Comparator::Element::Kind::Ignored : Comparator::Element::Kind::Exact,
              line * sizeof expected[0], sizeof expected[0]};
    };
    if (const auto found = Comparator().firstDifference(bytesOf(expected), bytesOf(lines), lineAt))
      return absl::StrCat("changes ", name,
                          expected.size() > 1 ? absl::StrCat(", at line ", (found->offset / found->size) + 1)
                                              : "");
  }
  return "";
}

Words ExpectedOutputs::names(bool compared) const {
  Words names;
  for (const auto &[name, lines] : expected_) {
    const auto varying = std::ranges::count(lines, 0U);
    if (!lines.empty() && compared == (varying < std::ssize(lines)))
      names.push_back(compared && varying > 0 ? name + " (bar lines that vary)" : name);
  }
  return names;
}

} // namespace looptune
