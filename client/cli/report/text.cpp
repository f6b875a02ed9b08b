#include "client/cli/report/reports.h"
#include "client/display/phrases.h"
#include "proto/verdicts.h"
#include "support/files.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdlib>
#include <span>

namespace looptune {
namespace {

constexpr const char *bold = "1";
constexpr const char *dim = "2";
constexpr const char *boldGreen = "1;32";

class TextReport {
public:
  TextReport(const v1::Answer &answer, const TextStyle &style)
      : answer_(answer), style_(style), colour_(style.terminal && !std::getenv("NO_COLOR")) {
    for (const v1::FunctionReport &function : answer.functions())
      loops_ += function.loops_size();
  }

  std::string run() {
    line(0, describeCompilation(answer_), dim);
    for (const std::string &note : answer_.notes())
      line(0, "note: " + note);
    for (const v1::FunctionReport &function : answer_.functions())
      if (!function.loops().empty())
        addFunction(function);
    if (answer_.functions().empty())
      line(0, "the optimiser leaves no loop to tune");
    addNextSteps();
    return out_;
  }

private:
  [[nodiscard]] std::string paint(const std::string &text, const std::string &code) const {
    return colour_ && !code.empty() ? absl::StrCat("\033[", code, "m", printable(text), "\033[0m")
                                    : printable(text);
  }

  void line(int indent, const std::string &text, const char *code = "") {
    absl::StrAppend(&out_, std::string(indent, ' '), paint(text, code), "\n");
  }

  void addFunction(const v1::FunctionReport &function) {
    out_ += '\n';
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
    for (const std::string &note : function.notes())
      line(2, "note: " + note);
    if (!function.settled() && function.limited_to_seconds() == 0 &&
        std::ranges::any_of(function.loops(), hasWinner))
      line(2, "note: the budget cut the search short; ask again to go on");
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
    if (style_.terminal && loops_ <= 2)
      addHeatMap(HeatMap(function, report));
    const bool twoKinds = lockDiffers(function);
    if (isFaster(report)) {
      addWinner(function, loop, verdict, "faster");
      if (nextEdit_ < answer_.edits_size())
        addEdit(answer_.edits(nextEdit_++));
      else if (!verdict.pragma_conflict().empty())
        line(4, "do not put it in the source: " + verdict.pragma_conflict(), bold);
    } else if (twoKinds && std::ranges::any_of(function.loops(), isFasterInLock)) {
      line(4, "without the lock, keep the default: " + verdict.reason(), dim);
    } else {
      line(4, absl::StrCat(describeKind(verdict.kind()), ": ", verdict.reason()), bold);
    }
    if (twoKinds && isFasterInLock(report))
      addWinner(function, loop, report.for_lock(), "faster through the lock");
    else if (twoKinds && isFaster(report))
      line(4, "no entry in the lock: " + report.for_lock().reason());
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
      width = std::max(width, static_cast<int>(describeHint(*trial).size()));
    width = std::max(width, 7);
    line(4,
         absl::StrFormat("%-*s %9s", width, "default",
                         describeTime(function.workloads(0).nanoseconds_per_call())),
         dim);
    for (const v1::Trial *trial : shown) {
      std::string text = absl::StrFormat("%-*s", width, describeHint(*trial));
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
      absl::StrAppend(&out_, "    ", paint(absl::StrFormat("interleave %-3d", interleave), dim));
      for (const unsigned width : map.widths) {
        const auto cell = map.cells.find({width, interleave});
        if (cell == map.cells.end()) {
          out_ += paint("     . ", dim);
          continue;
        }
        // Red through grey to blue, in the 256-colour palette.
        constexpr std::array<std::pair<double, int>, 6> scale{
            {{0.7, 174}, {0.97, 224}, {1.03, 254}, {1.2, 153}, {1.6, 111}, {1e9, 75}}};
        const auto *shade =
            std::ranges::find_if(scale, [&](const auto &step) { return cell->second < step.first; });
        out_ += paint(absl::StrFormat("%6.2f%s", cell->second, cell->first == map.byDefault ? "*" : " "),
                      absl::StrCat("38;5;16;48;5;", shade->second));
      }
      out_ += interleave == map.byDefault.second ? paint("  * default", dim) + "\n" : "\n";
    }
  }

  void addWinner(const v1::FunctionReport &function, const v1::Loop &loop, const v1::Verdict &verdict,
                 const char *lead) {
    const bool forLock =
        std::ranges::any_of(function.loops(), [&](const auto &each) { return &each.for_lock() == &verdict; });
    const v1::Measurement &measurement = verdict.measurement();
    const bool together = std::ranges::count_if(function.loops(), forLock ? isFasterInLock : isFaster) > 1;
    line(4,
         absl::StrCat(lead, ": ", describeSpeedup(measurement.speedup()),
                      together ? " with the function's other hints" : "", ", ",
                      describeSafety(loop, verdict)),
         boldGreen);
    if (verdict.has_guard())
      for (const absl::string_view each : absl::StrSplit(describeGuard(verdict.guard()), '\n'))
        line(4, std::string(each));
    std::string range = describeRange(verdict);
    if (const double fresh = measurement.on_rotating_inputs().estimate();
        fresh < 0.9 * measurement.speedup().estimate())
      absl::StrAppendFormat(&range, "; %.2fx on inputs that rotate", fresh);
    if (const double cold = measurement.on_cold_memory().estimate();
        measurement.has_on_cold_memory() && cold < 0.75 * measurement.speedup().estimate())
      absl::StrAppendFormat(&range, "; %.2fx for a call on cold memory", cold);
    line(4, range);
    for (int index = 0; index < measurement.by_workload_size() && measurement.by_workload_size() > 1; ++index)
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
    for (const std::string &caller : verdict.unhinted_callers())
      line(4, "note: no gain in the copy that is inlined into " + caller, bold);
    if (forLock && !verdict.pragma_conflict().empty())
      line(4, "do not put it in the lock: " + verdict.pragma_conflict(), bold);
  }

  /// Says what became of the lock, or how to get each kind of win into a build.
  void addNextSteps() {
    const auto any = [&](bool (*won)(const v1::LoopReport &)) {
      return std::ranges::any_of(answer_.functions(), [&](const v1::FunctionReport &function) {
        return (won == isFaster || lockDiffers(function)) && std::ranges::any_of(function.loops(), won);
      });
    };
    if (answer_.has_lock()) {
      out_ += '\n' + describeLockUpdate(answer_.lock());
    } else if (any(isFasterInLock) && !style_.command.empty()) {
      out_ += '\n';
      if (any(isFaster) && answer_.edits().empty())
        line(0, "for the pragmas: " + style_.command + " --apply" + style_.flags);
      line(0, "for the lock:    " + style_.command + " --write-lock" + style_.flags);
    }
  }

  void addEdit(const v1::SourceEdit &edit) {
    if (edit.state() == v1::SourceEdit::WRITTEN)
      line(4, style_.diff ? "in the patch" : "applied to " + shortPath(edit.place().file()));
    else if (edit.state() == v1::SourceEdit::UNCHANGED)
      line(4, "not applied: the function has looptune's pragma already, which --retune replaces");
    else
      line(4, "not applied: " + edit.reason());
  }

  const v1::Answer &answer_;
  const TextStyle &style_;
  bool colour_;
  int loops_ = 0;
  /// The index of the next winner's edit. The answer lists the edits in the order of the winners.
  int nextEdit_ = 0;
  std::string out_;
};

} // namespace

std::string textReport(const v1::Answer &answer, const TextStyle &style) {
  return TextReport(answer, style).run();
}

std::string describeLockUpdate(const v1::LockUpdate &lock) {
  std::string text;
  for (const std::string &refusal : lock.refusals())
    absl::StrAppend(&text, "not locked: ", refusal, "\n");
  return printable(absl::StrCat(
      text, shortPath(lock.file()), ": ", lock.written(), " written, ", lock.removed(), " removed",
      lock.written() > 0 ? "; compile with `looptune cc` in front of the compiler" : "", "\n"));
}

std::string timeReport(const google::protobuf::RepeatedPtrField<v1::PhaseTime> &phases, double totalSeconds) {
  std::string out = "\n";
  double rest = totalSeconds;
  const auto row = [&](const std::string &name, double seconds) {
    absl::StrAppendFormat(&out, "%8.3f s %3.0f%%  %s\n", seconds, 100 * seconds / totalSeconds, name);
    rest -= seconds;
  };
  for (const v1::PhaseTime &phase : phases)
    row(phase.name(), phase.seconds());
  row("other", std::max(rest, 0.0));
  row("in all", totalSeconds);
  return out;
}

} // namespace looptune
