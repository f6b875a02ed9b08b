// The nests that `tune --loop FILE:LINE` names.
#include "client/program/tuning.h"
#include "support/paths.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

namespace looptune {
namespace {

/// A place as the report gives it, with or without its column.
v1::Place parsePlace(const std::string &text) {
  Words parts = absl::StrSplit(text, ':');
  v1::Place place;
  for (unsigned number = 0;
       place.column() == 0 && parts.size() > 1 && absl::SimpleAtoi(parts.back(), &number); parts.pop_back()) {
    place.set_column(place.line());
    place.set_line(number);
  }
  place.set_file(absl::StrJoin(parts, ":"));
  if (place.line() == 0 || place.file().empty())
    throw CommandError("for a program, --loop takes FILE:LINE, and not `" + text + "`", ExitStatus::Usage);
  return place;
}

/// The file may be a path from the working folder, or the end of one.
bool isAt(const ListedLoop &loop, const v1::Place &wanted) {
  const v1::Place place = usersPlaceOf(loop);
  return place.line() == wanted.line() && (wanted.column() == 0 || place.column() == wanted.column()) &&
         (place.file().ends_with("/" + wanted.file()) || resolved(place.file()) == resolved(wanted.file()));
}

std::string listHottest(const std::set<Mark> &hot, const Builder &builder,
                        const std::vector<RecordedWorkload> &workloads) {
  constexpr std::size_t mostNamed = 5;
  std::vector<Mark> marks(hot.begin(), hot.end());
  std::ranges::sort(marks, std::greater(), [&](Mark mark) { return shareOf(mark, workloads); });
  marks.resize(std::min(marks.size(), mostNamed));
  return absl::StrJoin(marks, ", ", [&](std::string *out, Mark mark) {
    const v1::Place place = usersPlaceOf(builder.loops().at(mark));
    absl::StrAppend(out, shortPath(place.file()), ":", place.line());
  });
}

} // namespace

std::set<Mark> selectLoops(const Words &places, const Builder &builder,
                           const std::vector<RecordedWorkload> &workloads) {
  std::set<Mark> hot;
  for (const RecordedWorkload &workload : workloads)
    hot.insert(workload.hot.begin(), workload.hot.end());
  std::set<Mark> selected = places.empty() ? hot : std::set<Mark>();
  for (const std::string &text : places) {
    const v1::Place wanted = parsePlace(text);
    std::set<Mark> inside;
    for (const Mark mark : hot)
      for (Mark around = mark; builder.loops().contains(around); around = builder.loops().at(around).parent)
        if (isAt(builder.loops().at(around), wanted))
          inside.insert(mark);
    if (inside.empty())
      throw CommandError(absl::StrCat("no hot loop, and no loop around one, starts at ", text,
                                      hot.empty() ? "" : "; the hottest are at ",
                                      listHottest(hot, builder, workloads)));
    selected.merge(inside);
  }
  return selected;
}

} // namespace looptune
