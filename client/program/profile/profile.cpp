#include "client/program/profile/profile.h"

#include "support/installation.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace looptune {
namespace {

/// Gives each frame the loops around it, through inlining.
void findLoops(std::map<Frame, std::vector<Mark>> &frames, std::size_t binary,
               const std::filesystem::path &file, const std::map<Mark, ListedLoop> &listed) {
  std::string addresses;
  for (const auto &[frame, marks] : frames)
    if (frame.binary == binary)
      absl::StrAppend(&addresses, "0x", absl::Hex(frame.address), "\n");
  if (addresses.empty())
    return;
  const Process::Result result =
      runProcess({{llvmTool("llvm-symbolizer"), "--no-debuginfod", "--output-style=JSON", "--inlines",
                   "--functions=none", "--basenames", "--obj=" + file.string()}},
                 addresses);
  if (result.status != 0)
    throw CommandError("llvm-symbolizer failed: " + result.errors);
  auto next = frames.lower_bound({binary, 0});
  for (const absl::string_view line : absl::StrSplit(result.output, '\n', absl::SkipEmpty())) {
    for (const nlohmann::json &level :
         nlohmann::json::parse(line.begin(), line.end()).value("Symbol", nlohmann::json()))
      for (Mark mark = markAtLine(level.value("Line", std::uint64_t{0}));
           listed.contains(mark) && std::ranges::count(next->second, mark) == 0;
           mark = listed.at(mark).parent)
        next->second.push_back(mark);
    ++next;
  }
}

} // namespace

double Profile::total() const {
  double sum = 0;
  for (const auto &[marks, seconds] : stacks)
    sum += seconds;
  return sum;
}

double Profile::within(const std::set<Mark> &marks) const {
  double sum = 0;
  for (const auto &[stack, seconds] : stacks)
    sum += std::ranges::any_of(stack, [&](Mark mark) { return marks.contains(mark); }) ? seconds : 0;
  return sum;
}

std::vector<Profile> profilesOf(const std::vector<const Samples *> &runs, const Build &build,
                                const std::map<Mark, ListedLoop> &listed) {
  std::map<Frame, std::vector<Mark>> loops;
  for (const Samples *samples : runs)
    for (const auto &[stack, seconds] : *samples)
      for (const Frame &frame : stack)
        loops.try_emplace(frame);
  std::size_t binary = 0;
  for (const auto &[original, file] : build)
    findLoops(loops, binary++, file, listed);

  std::vector<Profile> profiles;
  for (const Samples *samples : runs) {
    Profile &profile = profiles.emplace_back();
    for (const auto &[stack, seconds] : *samples) {
      std::vector<Mark> marks;
      for (const Frame &frame : stack)
        std::ranges::copy(loops[frame], std::back_inserter(marks));
      profile.stacks[marks] += seconds;
      if (!stack.empty() && !loops[stack[0]].empty())
        profile.own[marks[0]] += seconds;
      else
        (stack.empty() || !stack[0].running ? profile.foreign : profile.outsideLoops) += seconds;
    }
  }
  return profiles;
}

} // namespace looptune
