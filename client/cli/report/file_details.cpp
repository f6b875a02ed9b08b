// Each loop of a file, with its trials and its hint.
#include "client/cli/report/overview.h"
#include "client/cli/report/text_writer.h"
#include "client/display/phrases.h"
#include "proto/verdicts.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <span>

namespace looptune {
namespace {

constexpr const char *bold = TextWriter::bold;
constexpr const char *dim = TextWriter::dim;

class FileDetails {
public:
  FileDetails(const v1::Answer &answer, const TextStyle &style)
      : answer_(answer), style_(style), out_(style.columns) {
    for (const v1::FunctionReport &function : answer.functions())
      loops_ += function.loops_size();
  }

  std::string run() {
    for (const v1::FunctionReport &function : answer_.functions())
      if (!function.loops().empty())
        addFunction(function);
    return out_.text;
  }

private:
  void line(int indent, const std::string &text, const char *colour = "") {
    out_.whole(indent, text, colour);
  }

  void addFunction(const v1::FunctionReport &function) {
    out_.gap();
    line(0, function.name() + (function.stored() ? " (stored)" : ""), bold);
    for (const v1::WorkloadReport &workload : function.workloads())
      if (const std::string scalars = describeInputs(workload, false); !scalars.empty())
        line(2, scalars);
    if (function.workloads_size() == 1)
      if (const std::string buffers = describeInputs(function.workloads(0), true); !buffers.empty())
        line(2, buffers, dim);
    // The loops that cannot be tuned for one reason share an entry.
    std::map<std::string, std::vector<const v1::Loop *>> untunable;
    for (const v1::LoopReport &loop : function.loops()) {
      if (loop.verdict().kind() == v1::Verdict::NOT_TUNABLE)
        untunable[loop.verdict().reason()].push_back(&loop.loop());
      else
        addLoop(function, loop);
    }
    for (const auto &[reason, loops] : untunable) {
      std::string heading = describePlace(function, *loops[0]);
      for (const v1::Loop *loop : std::span(loops).subspan(1))
        absl::StrAppend(&heading, ", ",
                        loop->place().line() > 0 && loop->place().file() == loops[0]->place().file()
                            ? absl::StrCat(loop->place().line(), ":", loop->place().column())
                            : describePlace(function, *loop));
      line(2, heading);
      line(4, "not tunable: " + reason, bold);
    }
  }

  void addLoop(const v1::FunctionReport &function, const v1::LoopReport &report) {
    const v1::Loop &loop = report.loop();
    const v1::Verdict &verdict = report.verdict();
    std::vector<std::string> trips;
    for (const v1::WorkloadReport &workload : function.workloads())
      trips.push_back(absl::StrFormat("%.0f", workload.trip_counts(static_cast<int>(loop.id()))));
    std::string heading = describePlace(function, loop);
    if (loop.has_by_default())
      absl::StrAppend(&heading, trips.empty() ? "" : ", " + absl::StrJoin(trips, "/") + " iterations",
                      loop.written().nodes().empty() ? "; by default " : "; with its own hint ",
                      describeEffect(loop.by_default()));
    line(2, heading);
    addTrials(function, report);
    if (style_.columns > 0 && loops_ <= 2)
      addHeatMap(HeatMap(function, report));
    const bool twoKinds = lockDiffers(function);
    if (isFaster(report))
      addWinner(function, report, false);
    if (twoKinds && isFasterInLock(report))
      addWinner(function, report, true);
    else if (twoKinds && isFaster(report))
      line(4, "no entry in the lock: " + report.for_lock().reason());
    else if (twoKinds && std::ranges::any_of(function.loops(), isFasterInLock))
      line(4, "no hint of its own", dim);
    else if (!isFaster(report))
      line(4, absl::StrCat(describeKind(verdict.kind()), ": ", verdict.reason()), bold);
    for (const v1::Advice &advice : verdict.advice())
      line(4, "advice: " + advice.text());
    if (!hasWinner(report) && loop.model().innermost() && loop.by_default().width() <= 1 &&
        !loop.model().dependences().empty() && loop.model().calls().empty() &&
        !loop.model().ivdep_refusal().empty())
      line(4, "never ivdep: " + loop.model().ivdep_refusal(), dim);
  }

  void addTrials(const v1::FunctionReport &function, const v1::LoopReport &report) {
    // Fewer trials are shown when there are many loops, so that the answer still fits a screen.
    const bool won = hasWinner(report);
    std::vector<const v1::Trial *> shown = rankedTrials(function, report);
    // Screening can overrate a hint, so trials that rank above the experiment's best are not shown.
    shown.erase(shown.begin(), std::ranges::any_of(shown, &v1::Trial::decided)
                                   ? std::ranges::find_if(shown, &v1::Trial::decided)
                                   : shown.begin());
    shown.resize(std::min<std::size_t>(shown.size(), loops_ <= 3 ? 3 : (won ? 2 : 1)));
    for (const v1::Trial &trial : function.trials())
      if (trial.requested() && trial.loop() == report.loop().id() && std::ranges::count(shown, &trial) == 0)
        shown.push_back(&trial);
    if (shown.empty() || function.workloads().empty())
      return;
    int width = 0;
    for (const v1::Trial *trial : shown)
      width = std::max(width, static_cast<int>(describeHint(function, *trial).size()));
    width = std::max(width, 7);
    line(4,
         absl::StrFormat("%-*s %9s", width, "default",
                         describeTime(function.workloads(0).nanoseconds_per_call())),
         dim);
    for (const v1::Trial *trial : shown) {
      std::string text = absl::StrFormat("%-*s", width, describeHint(function, *trial));
      if (trial->search_speedup() > 0)
        absl::StrAppendFormat(&text, " %9s %6.2fx", describeTime(trial->nanoseconds_per_call()),
                              trial->search_speedup());
      if (trial->requested())
        absl::StrAppend(&text, "  yours", trial->detail().empty() ? "" : ": ", trial->detail(),
                        trial->advice_only() ? " (needs --allow)" : "");
      else if (!trial->detail().empty())
        absl::StrAppend(&text, "  ", trial->detail());
      else if (!won && !trial->decided() && trial->search_speedup() > 1 + defaultMinGain)
        text += "  not confirmed";
      line(4, text, dim);
    }
  }

  void addHeatMap(const HeatMap &map) {
    if (map.cells.size() < 2)
      return;
    std::string header = "width         ";
    for (const unsigned width : map.widths)
      absl::StrAppendFormat(&header, "%6d ", width);
    line(4, header, dim);
    for (const unsigned interleave : map.interleaves) {
      absl::StrAppend(&out_.text, "    ", out_.painted(absl::StrFormat("interleave %-3d", interleave), dim));
      for (const unsigned width : map.widths) {
        const auto cell = map.cells.find({width, interleave});
        if (cell == map.cells.end()) {
          out_.text += out_.painted("     . ", dim);
          continue;
        }
        // Red through grey to blue, in the 256-colour palette.
        constexpr std::array<std::pair<double, int>, 6> scale{
            {{0.7, 174}, {0.97, 224}, {1.03, 254}, {1.2, 153}, {1.6, 111}, {1e9, 75}}};
        const auto *shade =
            std::ranges::find_if(scale, [&](const auto &step) { return cell->second < step.first; });
        out_.text +=
            out_.painted(absl::StrFormat("%6.2f%s", cell->second, cell->first == map.byDefault ? "*" : " "),
                         absl::StrCat("38;5;16;48;5;", shade->second));
      }
      out_.text += interleave == map.byDefault.second ? out_.painted("  * default", dim) + "\n" : "\n";
    }
  }

  void addWinner(const v1::FunctionReport &function, const v1::LoopReport &report, bool forLock) {
    const v1::Loop &loop = report.loop();
    const v1::Verdict &verdict = forLock ? report.for_lock() : report.verdict();
    const v1::Measurement &measurement = verdict.measurement();
    const auto won = forLock ? isFasterInLock : isFaster;
    // The hints of a function have one figure, which stands at the first of them.
    const bool isFirst = &*std::ranges::find_if(function.loops(), won) == &report;
    if (isFirst)
      line(4,
           absl::StrCat(
               forLock ? "faster through the lock: " : "faster: ", describeSpeedup(measurement.speedup()),
               std::ranges::count_if(function.loops(), won) > 1 ? " with the hints below" : "", ", ",
               describeSafety(loop, verdict)),
           TextWriter::boldGreen);
    else
      line(4, absl::StrCat("part of that win", forLock ? " through the lock" : "", ", ",
                           describeSafety(loop, verdict)));
    if (verdict.has_guard())
      for (const absl::string_view each : absl::StrSplit(describeGuard(verdict.guard()), '\n'))
        line(4, std::string(each));
    std::string range = describeRange(verdict);
    for (const std::string &shortfall : isFirst ? describeShortfalls(measurement) : Words())
      range += "; " + shortfall;
    line(4, range);
    for (int index = 0;
         isFirst && index < measurement.by_workload_size() && measurement.by_workload_size() > 1; ++index)
      line(4, absl::StrCat(describeInputs(function.workloads(index), false), ": ",
                           describeSpeedup(measurement.by_workload(index))));

    for (const absl::string_view each :
         absl::StrSplit(loop.has_called_at() ? spellForLibrary(verdict.annotation())
                                             : spell(verdict.annotation(), style_.emit),
                        '\n'))
      line(6, std::string(each), bold);

    if (const std::string missed = describeMissedBranches(verdict.branch_coverage()); !missed.empty())
      line(4, "note: " + missed);
    if (!verdict.untimed_callers().empty())
      line(4, "note: it also reaches " + absl::StrJoin(verdict.untimed_callers(), ", ") +
                  ", which could not be timed");
  }

  const v1::Answer &answer_;
  const TextStyle &style_;
  TextWriter out_;
  int loops_ = 0;
};

} // namespace

std::string detailsOf(const v1::Answer &answer, const TextStyle &style) {
  return FileDetails(answer, style).run();
}

} // namespace looptune
