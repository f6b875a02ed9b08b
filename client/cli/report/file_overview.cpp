#include "client/cli/report/plain_words.h"
#include "client/display/phrases.h"
#include "client/toolchain/compilation.h"
#include "proto/hint_codec.h"
#include "proto/verdicts.h"
#include "support/quoting.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <ranges>

namespace looptune {
namespace {

using Loops = std::vector<const v1::LoopReport *>;

const v1::Place &usersPlaceOf(const v1::Loop &loop) {
  return loop.has_called_at() ? loop.called_at() : loop.place();
}

/// One function's loops as trees.
class Forest {
public:
  explicit Forest(const v1::FunctionReport &function) {
    for (const v1::LoopReport &each : function.loops())
      byId_[each.loop().id()] = &each;
    for (const bool onlyRoots : {true, false})
      // The second round is for a loop that recursion has put inside itself.
      for (const v1::LoopReport &each : function.loops())
        if (!depths.contains(&each) && !(onlyRoots && outerOf(each)))
          add(function, each, 0, nests.emplace_back());
  }

  /// Each has its loops outer before inner.
  std::vector<Loops> nests;
  std::map<const v1::LoopReport *, int> depths;

  /// Of the work, without the loops inside it.
  [[nodiscard]] double ownShareOf(const v1::LoopReport &loop) const {
    double share = loop.loop().share();
    for (const auto &[id, inner] : byId_)
      share -= outerOf(*inner) == &loop ? inner->loop().share() : 0;
    return share;
  }

private:
  [[nodiscard]] const v1::LoopReport *outerOf(const v1::LoopReport &report) const {
    const v1::Loop &loop = report.loop();
    const auto outer = loop.has_within()   ? byId_.find(loop.within())
                       : loop.has_parent() ? byId_.find(loop.parent())
                                           : byId_.end();
    return outer == byId_.end() ? nullptr : outer->second;
  }

  void add(const v1::FunctionReport &function, const v1::LoopReport &loop, int depth, Loops &nest) {
    if (!depths.emplace(&loop, depth).second)
      return;
    nest.push_back(&loop);
    for (const v1::LoopReport &inner : function.loops())
      if (outerOf(inner) == &loop)
        add(function, inner, depth + 1, nest);
  }

  std::map<unsigned, const v1::LoopReport *> byId_;
};

class FileOverview {
public:
  FileOverview(const v1::Answer &answer, const TextStyle &style) : answer_(answer), style_(style) {}

  Overview run() {
    for (const std::string &note : answer_.notes())
      overview_.notes.push_back("note: " + note);
    for (const v1::FunctionReport &function : answer_.functions())
      if (!function.loops().empty())
        addFunction(function);
    // A file has no whole, so its functions go by their gains.
    putLargestFirst(overview_.nests, [](const Nest &each) { return each.gain ? each.gain->estimate() : 0; });
    if (const auto minor = std::ranges::count(overview_.nests, true, &Nest::minor); minor > 0)
      overview_.rest.push_back("and " + counted(minor, "minor nest"));
    if (answer_.has_lock())
      std::ranges::move(describeLockUpdate(answer_.lock()), std::back_inserter(overview_.notes));
    overview_.setting.push_back(describeCompilation(answer_));
    addHead();
    return std::move(overview_);
  }

private:
  /// Whether the function's figures are those of the lock, and not of pragmas.
  [[nodiscard]] bool usesLock(const v1::FunctionReport &function) const {
    const auto isKeptOut = [](const v1::LoopReport &each) {
      return !each.for_lock().pragma_conflict().empty();
    };
    const bool wantsPragmas = !answer_.edits().empty() || (style_.spellsHints && !answer_.has_lock());
    return lockDiffers(function) && std::ranges::any_of(function.loops(), isFasterInLock) &&
           (std::ranges::none_of(function.loops(), isFaster) ||
            (!wantsPragmas && std::ranges::none_of(function.loops(), isKeptOut)));
  }

  [[nodiscard]] const v1::Verdict &verdictOf(const v1::FunctionReport &function,
                                             const v1::LoopReport &loop) const {
    return usesLock(function) || (answer_.has_lock() && !lockDiffers(function)) ? lockVerdictOf(loop)
                                                                                : loop.verdict();
  }

  [[nodiscard]] double gainOf(const v1::FunctionReport &function) const {
    double gain = 0;
    for (const v1::LoopReport &loop : function.loops())
      gain = std::max(gain, verdictOf(function, loop).measurement().speedup().estimate());
    return gain;
  }

  void addFunction(const v1::FunctionReport &function) {
    const Forest forest(function);
    // The hints of a function are timed together, so they have one figure and one row.
    Loops winners;
    std::vector<Nest> nests;
    for (const Loops &loops : forest.nests)
      if (std::ranges::any_of(loops, [&](const v1::LoopReport *each) {
            return verdictOf(function, *each).kind() == v1::Verdict::FASTER;
          }))
        winners.insert(winners.end(), loops.begin(), loops.end());
      else
        addReasons(forest, nests.emplace_back(nestOf(function, forest, loops)));
    putLargestFirst(nests, &Nest::share);
    if (!winners.empty())
      addWin(function, *nests.insert(nests.begin(), nestOf(function, forest, winners)));

    constexpr double leastShare = 0.05;
    for (Nest &nest : nests | std::views::drop(1))
      nest.minor = nest.share < leastShare && nest.advice.empty() && !function.workloads().empty();
    Nest &first = nests.front();
    // The time is that of the whole function.
    constexpr double mostOfIt = 0.8;
    if (first.share >= mostOfIt)
      first.rates.assign(function.rates().begin(), function.rates().end());
    first.defaultAssembly = function.default_assembly();
    first.hintedAssembly = function.hinted_assembly();
    addInputs(function, first);
    for (const std::string &note : function.notes())
      first.remarks.push_back("note: " + note);
    if (!function.settled() && function.limited_to_seconds() == 0 && first.won)
      first.remarks.emplace_back("note: the budget cut the search short; ask again to go on");
    if (!function.workloads().empty())
      overview_.timelines.push_back(
          {"One call of " + function.name(),
           function.workloads(0).nanoseconds_per_call(),
           {{function.name(), function.name(), 1, first.gain ? 1 / first.gain->estimate() : 1, first.won}}});
    std::ranges::move(nests, std::back_inserter(overview_.nests));
  }

  Nest nestOf(const v1::FunctionReport &function, const Forest &forest, const Loops &loops) {
    Nest nest{.function = function.name(), .report = &function, .loopReports = loops};
    if (loops[0]->loop().has_called_at())
      nest.function += ", the loop of " + loops[0]->loop().library_function();
    for (const v1::LoopReport *report : loops) {
      const v1::Loop &loop = report->loop();
      const v1::Verdict &verdict = verdictOf(function, *report);
      NestLoop &added = nest.loops.emplace_back(
          NestLoop{.place = usersPlaceOf(loop),
                   .function = loop.has_called_at() ? function.name() : loop.function(),
                   .depth = forest.depths.at(report),
                   .counter = loop.has_called_at() ? "" : loop.model().counter(),
                   .trips = function.workloads().empty()
                                ? 0
                                : function.workloads(0).trip_counts(static_cast<int>(loop.id())),
                   .byDefault = loop.by_default()});
      nest.share = std::min(nest.share + (added.depth == 0 ? loop.share() : 0), 1.0);
      if (verdict.kind() == v1::Verdict::FASTER) {
        added.condition = describeCondition(verdict.guard());
        added.hint = decode(verdict.annotation().hint());
        added.spelling = loop.has_called_at() ? spellForLibrary(verdict.annotation())
                                              : spell(verdict.annotation(), style_.emit);
      }
      for (const v1::Advice &advice : report->verdict().advice()) {
        if (advice.measurement().speedup().estimate() <= gainOf(function))
          continue;
        addOnce(nest.advice, advice.action().empty()
                                 ? advice.text()
                                 : absl::StrCat(advice.action(), ": ",
                                                describeFactor(advice.measurement().speedup().estimate()),
                                                ", ", advice.proviso()));
        if (permission_.empty() && advice.action() == allowOption(advice.permissions()))
          permission_ = advice.action();
      }
    }
    return nest;
  }

  static void addReasons(const Forest &forest, Nest &nest) {
    Loops busiestFirst = nest.loopReports;
    putLargestFirst(busiestFirst, [&](const v1::LoopReport *each) { return forest.ownShareOf(*each); });
    for (const v1::LoopReport *loop : busiestFirst) {
      const v1::Verdict &verdict = loop->verdict();
      std::vector<v1::Reason> reasons(verdict.reasons().begin(), verdict.reasons().end());
      if (reasons.empty() && loop == busiestFirst[0])
        reasons.push_back(reasonFrom(verdict.kind() == v1::Verdict::NOT_TUNABLE ? "not-tunable" : "no-gain",
                                     verdict.reason()));
      addReasonsOfLoop(reasons, usersPlaceOf(loop->loop()), loop->loop().has_called_at(), nest);
    }
  }

  void addWin(const v1::FunctionReport &function, Nest &nest) {
    const bool forLock = usesLock(function);
    v1::Measurement measurement;
    for (const v1::LoopReport *report : nest.loopReports) {
      const v1::Verdict &verdict = verdictOf(function, *report);
      if (verdict.kind() == v1::Verdict::FASTER) {
        addHint(report->loop(), verdict, forLock, nest);
        measurement = verdict.measurement();
      }
    }
    nest.won = true;
    nest.gain = measurement.speedup();
    if (const Words shortfalls = describeShortfalls(measurement); !shortfalls.empty())
      nest.remarks.push_back("only " + absl::StrJoin(shortfalls, ", and "));
    for (int index = 0; index < measurement.by_workload_size() && measurement.by_workload_size() > 1; ++index)
      nest.remarks.push_back(absl::StrCat(describeFactor(measurement.by_workload(index).estimate()), " with ",
                                          describeInputs(function.workloads(index), false)));
    // The answer has an edit for each pragma, in the order of the loops.
    for (auto pragmas = std::ranges::count_if(function.loops(), isFaster);
         pragmas > 0 && nextEdit_ < answer_.edits_size(); --pragmas)
      addOnce(nest.remarks, describeApplying(answer_.edits(nextEdit_++), style_.diff));
    const auto other = std::ranges::find_if(function.loops(), forLock ? isFaster : isFasterInLock);
    if (lockDiffers(function) && other != function.loops().end() && !isRust(style_.file)) {
      const v1::Verdict &verdict = forLock ? other->verdict() : other->for_lock();
      if (forLock || verdict.pragma_conflict().empty())
        nest.remarks.push_back(
            absl::StrCat(forLock ? "pragmas alone (--apply) give " : "the lock (--write-lock) gives ",
                         describeFactor(verdict.measurement().speedup().estimate())));
    }
    for (const v1::LoopReport &each : function.loops())
      if (!isRust(style_.file) && forLock && isFaster(each) && !each.loop().has_called_at())
        nest.details.push_back(absl::StrCat("without the lock, at line ", each.loop().place().line(), ": ",
                                            spell(each.verdict().annotation(), style_.emit)));
    throughLock_ |= forLock;
  }

  void addHint(const v1::Loop &loop, const v1::Verdict &verdict, bool forLock, Nest &nest) {
    if (anyOf(verdict.classes())) {
      addOnce(nest.remarks, describeSafety(loop, verdict));
      addOnce(inexact_, describeSafety(loop, verdict));
    }
    addOnce(nest.remarks, describeLoss(verdict));
    addOnce(nest.details, describeRange(verdict));
    if (verdict.has_guard())
      addOnce(nest.details, describeGuardCost(verdict.guard()));
    addOnce(nest.details, describeMissedBranches(verdict.branch_coverage()));
    if (!verdict.untimed_callers().empty())
      addOnce(nest.details, "it also reaches " + absl::StrJoin(verdict.untimed_callers(), ", ") +
                                ", which could not be timed");
    for (const std::string &caller : verdict.unhinted_callers())
      addOnce(nest.remarks, "note: no gain in the copy that is inlined into " + caller);
    if (!verdict.pragma_conflict().empty() && (forLock || answer_.edits().empty()))
      addOnce(nest.remarks, absl::StrCat("do not put it in the ",
                                         forLock ? "lock: " : "source: ", verdict.pragma_conflict()));
    needsLock_ |=
        forLock || isRust(style_.file) || loop.has_called_at() || !verdict.pragma_conflict().empty();
  }

  static void addInputs(const v1::FunctionReport &function, Nest &nest) {
    Words inputs;
    for (const v1::WorkloadReport &workload : function.workloads()) {
      addOnce(inputs, describeInputs(workload, false));
      addOnce(nest.details, describeInputs(workload, true));
    }
    // A win on several workloads has a line for each.
    if (!inputs.empty() && (function.workloads_size() == 1 || !nest.won))
      nest.remarks.push_back("inputs: " + absl::StrJoin(inputs, "; "));
    if (function.stored())
      nest.function += " (stored)";
  }

  void addHead() {
    constexpr std::size_t mostNamed = 3;
    Words gains;
    for (const Nest &nest : overview_.nests)
      if (nest.gain)
        gains.push_back(answer_.functions_size() == 1
                            ? describeSpeedup(*nest.gain)
                            : describeFactor(nest.gain->estimate()) + " for " + nest.report->name());
    overview_.won = !gains.empty();
    const std::size_t functions = answer_.functions_size();
    const char *way = throughLock_ ? "faster through the lock: " : "faster: ";
    if (overview_.nests.empty())
      overview_.result = functions == 0 ? "the optimiser leaves no loop to tune" : "nothing could be tuned";
    else if (!overview_.won)
      overview_.result =
          "keep the default: no hint was found that makes " +
          (functions == 1 ? answer_.functions(0).name() : absl::StrCat("any of ", functions, " functions")) +
          " faster";
    else if (functions == 1)
      overview_.result = absl::StrCat(answer_.functions(0).name(), " is ", way, gains[0]);
    else
      overview_.result =
          absl::StrCat(gains.size(), " of ", functions, " functions ", gains.size() == 1 ? "is " : "are ",
                       way, absl::StrJoin(std::span(gains).first(std::min(gains.size(), mostNamed)), ", "),
                       gains.size() > mostNamed ? ", ..." : "");
    if (overview_.won)
      overview_.bits = inexact_.empty()       ? "bit-identical"
                       : inexact_.size() == 1 ? inexact_[0]
                                              : "they may differ, as the rows below say";
    if (!style_.command.empty() && !overview_.nests.empty())
      overview_.next = overview_.won ? nextAfterWin() : nextAfterLoss();
  }

  [[nodiscard]] std::string commandWith(const std::string &option) const {
    return absl::StrCat(style_.command, option.empty() ? "" : " ", option, style_.flags);
  }

  [[nodiscard]] std::string nextAfterWin() const {
    if (answer_.has_lock() && answer_.lock().written() == 0 && !answer_.lock().refusals().empty())
      return "see below why nothing was locked";
    if (answer_.has_lock()) {
      const v1::Compilation &compilation = answer_.compilation();
      if (compilation.origin().starts_with('/') || compilation.origin() == "your build" ||
          isRust(style_.file))
        return "build with `looptune cc` in front of the compiler";
      Words words{"looptune", "cc", compilation.compiler()};
      words.insert(words.end(), compilation.flags().begin(), compilation.flags().end());
      if (!isRust(style_.file))
        words.emplace_back("-c");
      words.push_back(style_.file);
      return quoteCommand(words);
    }
    const auto isRefused = [](const v1::SourceEdit &each) { return each.state() == v1::SourceEdit::REFUSED; };
    if (!isIr(style_.file) &&
        (answer_.edits().empty() ? needsLock_
                                 : throughLock_ || std::ranges::any_of(answer_.edits(), isRefused)))
      return commandWith("--write-lock");
    if (answer_.edits().empty())
      return throughLock_ ? "tune its source with --write-lock" : commandWith("--apply");
    return style_.diff ? "apply the patch, and build as usual" : "build as usual";
  }

  [[nodiscard]] std::string nextAfterLoss() const {
    if (!permission_.empty())
      return commandWith(permission_);
    const auto isUnfinished = [](const v1::FunctionReport &each) {
      return !each.has_error() && !each.settled() && each.limited_to_seconds() == 0;
    };
    return std::ranges::any_of(answer_.functions(), isUnfinished)
               ? commandWith("")
               : nextAfterNoGain(overview_.nests, commandWith(""));
  }

  const v1::Answer &answer_;
  const TextStyle &style_;
  Overview overview_;
  /// What the winners assume, and the first option that advice asks for.
  Words inexact_;
  std::string permission_;
  /// Some figure is the lock's alone, and some winner cannot go into the source.
  bool throughLock_ = false;
  bool needsLock_ = false;
  int nextEdit_ = 0;
};

} // namespace

Overview Overview::of(const v1::Answer &answer, const TextStyle &style) {
  return FileOverview(answer, style).run();
}

} // namespace looptune
