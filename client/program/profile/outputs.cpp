#include "client/program/profile/outputs.h"

#include "support/comparator.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <regex>

namespace looptune {
namespace {

/// Masks each number that has a unit of time or rate, or follows a word for time. A time that a program
/// prints may be steady from run to run, but it is what a hint is meant to change.
std::string withoutTimes(absl::string_view line) {
  constexpr std::size_t longest = 400;
  static const std::regex time(
      R"( *[\d.]+(e[-+]?\d+)? *([mun]?s|sec|secs|seconds|fps|\w*flops|\w*(b|ops|items?)/s(ec)?)\b)"
      R"(|\b((run)?time|elapsed|took)( in \w*sec\w*| *\(\w*s(ec\w*)?\))?[ :=]+[\d.:]+(e[-+]?\d+)? *([mun]?s\b)?)",
      std::regex::icase);
  const std::string lower = absl::AsciiStrToLower(line);
  const bool mayHaveOne =
      line.size() <= longest && (absl::StrContains(lower, 's') || absl::StrContains(lower, 't'));
  return mayHaveOne ? std::regex_replace(std::string(line), time, "#") : std::string(line);
}

std::size_t extended(std::size_t digest, std::string_view text) {
  const std::array<std::size_t, 2> both{digest, std::hash<std::string_view>()(text)};
  return std::hash<std::string_view>()({reinterpret_cast<const char *>(both.data()), sizeof both}) | 1;
}

std::string_view bytesOf(const std::vector<std::size_t> &digests) {
  return {reinterpret_cast<const char *>(digests.data()), digests.size() * sizeof digests[0]};
}

} // namespace

LineDigests digestLines(const fs::path &file) {
  // Text of this size is taken to be data, and its times are not masked.
  constexpr std::uintmax_t dataBytes = 1 << 20;
  // The lines past these share one digest, which bounds the memory.
  constexpr std::size_t mostLines = 1 << 20;
  const bool masks = fs::file_size(file) < dataBytes;
  std::ifstream stream(file);
  std::array<char, std::size_t{1} << 16> buffer{};
  LineDigests lines;
  std::size_t whole = 0;
  bool isText = true;
  for (bool startsLine = true; stream.getline(buffer.data(), buffer.size()).gcount() > 0;) {
    // A line that does not fit is read in pieces.
    const bool endsLine = stream.good();
    const std::string_view piece(buffer.data(), stream.gcount() - (endsLine ? 1 : 0));
    stream.clear();
    isText &= piece.find('\0') == std::string_view::npos;
    whole = extended(whole + (endsLine ? 1 : 0), piece);
    if (std::exchange(startsLine, endsLine) && lines.size() < mostLines)
      lines.push_back(0);
    if (isText)
      lines.back() = masks ? extended(lines.back(), withoutTimes({piece.data(), piece.size()}))
                           : extended(lines.back(), piece);
  }
  return isText ? lines : LineDigests{whole};
}

void ExpectedOutputs::learn(const Outputs &plain) {
  if (!std::exchange(hasLearned_, true))
    expected_ = plain;
  namesVary_ |= std::ranges::any_of(plain, [&](const auto &each) { return !expected_.contains(each.first); });
  for (auto &[name, expected] : expected_) {
    const auto found = plain.find(name);
    if (found == plain.end() || found->second.size() != expected.size())
      expected = {0};
    else
      for (std::size_t at = 0; at < expected.size(); ++at)
        expected[at] = expected[at] == found->second[at] ? expected[at] : 0;
  }
}

std::string ExpectedOutputs::differenceIn(const Outputs &outputs) const {
  for (const auto &[name, lines] : outputs)
    if (hasLearned_ && !namesVary_ && !expected_.contains(name))
      return "also writes " + name;
  for (const auto &[name, expected] : expected_) {
    if (expected == std::vector<std::size_t>{0})
      continue;
    if (!outputs.contains(name))
      return "does not write " + name;
    const LineDigests &lines = outputs.at(name);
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
