#include "client/program/profile/profile.h"

#include "passes/source/symbols/symbol_name.h"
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
  /// The symbol of the function that has the code, after inlining.
  std::string function;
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
                   "--no-demangle", "--functions=linkage", "--basenames", "--obj=" + file.string()}},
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
      place.function = level.value("FunctionName", "");
      const auto found = unmarked.find(place.function);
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
  const bool isInLibrary = stack.frames.empty() || !stack.frames[0].running;
  if (!innermost.marks.empty()) {
    profile.own[marks[0]] += seconds;
  } else if (isInLibrary) {
    profile.foreign[stack.library.empty() ? "generated code" : stack.library] += seconds;
  } else if (!innermost.unmarked.empty()) {
    profile.foreign[innermost.unmarked] += seconds;
  } else {
    if (!marks.empty())
      profile.own[marks[0]] += seconds;
    profile.outsideLoops[marks.empty() ? 0 : marks[0]][sourceName(innermost.function)] += seconds;
  }
}

} // namespace

double Profile::total() const {
  double sum = waiting;
  for (const auto &[marks, seconds] : stacks)
    sum += seconds;
  return sum;
}

std::map<std::string, double> Profile::outsideLoopsUnder(Mark mark) const {
  return outsideLoops.contains(mark) ? outsideLoops.at(mark) : std::map<std::string, double>();
}

double Profile::marked() const {
  double sum = 0;
  for (const auto &[name, seconds] : outsideLoopsUnder(0))
    sum += seconds;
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
