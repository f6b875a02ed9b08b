#include "client/program/profile/profile.h"

#include "support/installation.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace looptune {
namespace {

struct Whereabouts {
  /// The loops around a frame, through inlining.
  std::vector<Mark> marks;
  /// The source file, if that stays with another compiler.
  std::string unmarked;
};

void locate(std::map<Frame, Whereabouts> &frames, std::size_t binary, const std::filesystem::path &file,
            const Builder &builder) {
  std::string addresses;
  for (const auto &[frame, place] : frames)
    if (frame.binary == binary)
      absl::StrAppend(&addresses, "0x", absl::Hex(frame.address), "\n");
  if (addresses.empty())
    return;
  const std::map<std::string, std::string> &unmarked = builder.unmarkedFunctions();
  const Process::Result result =
      runProcess({{llvmTool("llvm-symbolizer"), "--no-debuginfod", "--output-style=JSON", "--inlines",
                   "--no-demangle", unmarked.empty() ? "--functions=none" : "--functions=linkage",
                   "--basenames", "--obj=" + file.string()}},
                 addresses);
  if (result.status != 0)
    throw CommandError("llvm-symbolizer failed: " + result.errors);
  auto next = frames.lower_bound({binary, 0});
  for (const absl::string_view line : absl::StrSplit(result.output, '\n', absl::SkipEmpty())) {
    Whereabouts &place = next++->second;
    for (const nlohmann::json &level :
         nlohmann::json::parse(line.begin(), line.end()).value("Symbol", nlohmann::json())) {
      for (Mark mark = markAtLine(level.value("Line", std::uint64_t{0}));
           builder.loops().contains(mark) && std::ranges::count(place.marks, mark) == 0;
           mark = builder.loops().at(mark).parent)
        place.marks.push_back(mark);
      const auto found = unmarked.find(level.value("FunctionName", ""));
      place.unmarked = found == unmarked.end() ? "" : found->second;
    }
  }
}

void add(Profile &profile, const Stack &stack, double seconds, std::map<Frame, Whereabouts> &places) {
  if (stack.waiting) {
    profile.waiting += seconds;
    return;
  }
  std::vector<Mark> marks;
  for (const Frame &frame : stack.frames)
    std::ranges::copy(places[frame].marks, std::back_inserter(marks));
  profile.stacks[marks] += seconds;
  const Whereabouts innermost = stack.frames.empty() ? Whereabouts() : places[stack.frames[0]];
  if (!innermost.marks.empty())
    profile.own[marks[0]] += seconds;
  else if (stack.frames.empty() || !stack.frames[0].running)
    profile.foreign[stack.library.empty() ? "generated code" : stack.library] += seconds;
  else
    (innermost.unmarked.empty() ? profile.outsideLoops : profile.foreign[innermost.unmarked]) += seconds;
}

} // namespace

double Profile::total() const {
  double sum = waiting;
  for (const auto &[marks, seconds] : stacks)
    sum += seconds;
  return sum;
}

double Profile::marked() const {
  double sum = outsideLoops;
  for (const auto &[mark, seconds] : own)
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
                                const Builder &builder) {
  std::map<Frame, Whereabouts> places;
  for (const Samples *samples : runs)
    for (const auto &[stack, seconds] : samples->seconds)
      for (const Frame &frame : stack.frames)
        places.try_emplace(frame);
  std::size_t binary = 0;
  for (const auto &[original, file] : build)
    locate(places, binary++, file, builder);

  std::vector<Profile> profiles;
  for (const Samples *samples : runs) {
    Profile &profile = profiles.emplace_back(Profile{.threads = samples->threads, .ranks = samples->ranks});
    for (const auto &[stack, seconds] : samples->seconds)
      add(profile, stack, seconds, places);
  }
  return profiles;
}

} // namespace looptune
