#include "daemon/service/request_handler.h"

#include "daemon/service/answer.h"
#include "daemon/service/checked_runner.h"
#include "daemon/service/log.h"
#include "daemon/service/request.h"
#include "daemon/verdicts/copies.h"
#include "daemon/verdicts/tuning.h"
#include "passes/hint/growth.h"
#include "proto/failure.h"
#include "proto/hint_codec.h"
#include "proto/verdicts.h"
#include "support/digest.h"
#include "support/limits.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

namespace looptune {
namespace {

/// The part of a function's time that is for checking the other copies of its loops.
constexpr double copiesShare = 0.3;

/// Each nest of a function is searched by itself, so the default allows for a few.
double defaultSecondsFor(const wire::Function &function) {
  constexpr double secondsEach = 10;
  constexpr std::size_t mostNests = 3;
  // A nest is counted at its last level but one, so that those inside a loop over time count too.
  std::set<unsigned> nests;
  for (const v1::Loop &loop : function.loops())
    if (loop.has_parent())
      nests.insert(loop.parent());
  for (const unsigned outer : std::set(nests))
    if (const v1::Loop &loop = function.loops(static_cast<int>(outer)); loop.has_parent())
      nests.erase(loop.parent());
  return secondsEach * static_cast<double>(std::clamp<std::size_t>(nests.size(), 1, mostNests));
}

bool hasAnyWinner(const v1::FunctionReport &report) {
  return std::ranges::any_of(report.loops(), hasWinner);
}

/// Whether other data of the same shape could overturn the answer, as a dependence, a rounding error or a
/// guarded value can.
bool restsOnData(const v1::StoredAnswer &answer) {
  return std::ranges::any_of(answer.request().workloads(), &v1::Workload::has_recording) &&
         (anyOf(answer.request().allow()) ||
          std::ranges::any_of(answer.report().loops(), [](const auto &loop) {
            return anyOf(loop.verdict().classes()) || anyOf(loop.for_lock().classes()) ||
                   readSettings(decode(loop.for_lock().annotation().hint())).values != ValueCases() ||
                   !loop.verdict().advice().empty();
          }));
}

/// Adds earlier winners to the goals. Another client may have chosen them, so only plain pragma hints count.
void addWinners(const v1::FunctionReport &earlier, Goals &goals) {
  for (const v1::LoopReport &loop : earlier.loops())
    if (isFaster(loop))
      if (const auto settings = exactSettings(decode(loop.verdict().annotation().hint()), goals.dialect))
        goals.earlierWinners.emplace(loop.loop().id(), *settings);
}

/// A worker whose races pass through the timing gate, which keeps other requests' work away from them.
class GatedRunner : public WorkerRunner {
public:
  GatedRunner(TimingGate &gate, const WorkerProgram &program, const v1::Kernel &kernel,
              const std::function<bool()> &cancelled)
      : WorkerRunner(program, kernel, cancelled), gate_(gate) {}

  wire::Times race(const wire::Race &request) override {
    constexpr double tolerableOverlap = 0.05;
    constexpr int mostRuns = 3;
    wire::Times times;
    for (int run = 0; run < mostRuns; ++run)
      if (gate_.time([&] { times = WorkerRunner::race(request); }) <= tolerableOverlap || !request.deciding())
        return times;
    disturbed = true;
    return times;
  }

  bool disturbed = false;

private:
  TimingGate &gate_;
};

} // namespace

class RequestHandler::Tuning {
public:
  Tuning(RequestHandler &daemon, const Task &task, v1::Machine machine)
      : daemon_(daemon), task_(task), request_(task.request), machine_(std::move(machine)),
        worker_(daemon.gate_, daemon.workers_.program(), request_.kernel(), task.cancelled),
        runner_(worker_, description_) {}

  v1::Answer run() {
    description_ = daemon_.describe(request_.kernel(), machine_, worker_, task_.cancelled);
    answer_ = beginAnswer(description_, machine_);
    requireKnownArguments(request_, description_);
    if (const auto &only = request_.only_functions(); !only.empty()) {
      auto &all = *description_.mutable_functions();
      all.erase(std::remove_if(all.begin(), all.end(),
                               [&](const wire::Function &each) {
                                 return std::ranges::count(only, each.linkage_name()) == 0;
                               }),
                all.end());
    }
    for (wire::Function &function : *description_.mutable_functions()) {
      overrideConstants(request_, function);
      v1::FunctionReport report;
      try {
        report = answerFor(function);
        if (!request_.incumbents().empty()) {
          takeTurn(function);
          checkIncumbents(runner_, function, Goals(narrowTo(function, request_)), request_.incumbents(),
                          report);
        }
        if (request_.with_assembly()) {
          takeTurn(function);
          addAssembly(runner_, function, report);
        }
      } catch (const Failure &failure) {
        logEvent("function failed",
                 {{"job", task_.id}, {"function", function.name()}, {"error", failure.what()}});
        *report.mutable_error() = failure.error();
      }
      addReport(answer_, function, std::move(report));
      ++done_;
    }
    answer_.mutable_phases()->Add(worker_.phases().begin(), worker_.phases().end());
    return answer_;
  }

private:
  void tell(v1::Job::State state, const wire::Function &function, const char *phase, double fraction) const {
    v1::Progress progress;
    progress.set_function(function.name());
    progress.set_phase(phase);
    progress.set_fraction((done_ + fraction) / description_.functions_size());
    task_.onProgress(state, progress);
  }

  void takeTurn(const wire::Function &function) {
    if (!place_)
      place_.emplace(daemon_.queue_, task_.caller.name);
    const Stopwatch stopwatch;
    bool waited = false;
    const auto beforeWaiting = [&] {
      waited = true;
      worker_.dismiss();
      tell(v1::Job::QUEUED, function, "waiting for another job", 0);
    };
    pass_ = {};
    place_->takeTurn(task_.cancelled, beforeWaiting);
    pass_ = TimingGate::enter(beforeWaiting, task_.cancelled);
    if (waited) {
      waited_ += stopwatch.seconds();
      worker_.addTime(waitPhase, stopwatch.seconds());
    }
    tell(v1::Job::RUNNING, function, "starting", 0);
  }

  [[nodiscard]] Deadline shareOfBudget(const wire::Function &function) const {
    if (request_.budget_seconds() == 0)
      return Deadline(defaultSecondsFor(function));
    // The budget is shared evenly, but no function gets an answer in less than this, so the first few get it.
    constexpr double leastUseful = 1;
    const double left = request_.budget_seconds() - (stopwatch_.seconds() - waited_);
    return Deadline(std::min(left, std::max(left / (description_.functions_size() - done_), leastUseful)));
  }

  /// A winner is of no use until the other copies of its loop are checked. With no budget that comes on top.
  [[nodiscard]] double secondsToSearch(const wire::Function &function) const {
    return shareOfBudget(function).left() *
           (function.copies().empty() || request_.budget_seconds() == 0 ? 1 : 1 - copiesShare);
  }

  void save(v1::StoredAnswer &search) {
    const Stopwatch stopwatch;
    search.mutable_report()->clear_key();
    v1::StoredAnswer kept = search;
    // A reproducer has the client's data, and every client can read the store.
    for (v1::Trial &trial : *kept.mutable_report()->mutable_trials())
      trial.clear_reproducer();
    try {
      if (daemon_.workers_.machine().llvm_version() != machine_.llvm_version())
        throw std::runtime_error("LLVM was upgraded meanwhile");
      search.mutable_report()->set_key(daemon_.store_.save(std::move(kept)));
    } catch (const std::runtime_error &error) {
      logError("not stored", {{"job", task_.id}, {"error", error.what()}});
      answer_.add_notes(std::string("the answer was not stored: ") + error.what());
    }
    worker_.addTime("store", stopwatch.seconds());
  }

  /// Returns `blank`, filled in with the stored report if there is a usable one.
  v1::StoredAnswer recall(v1::StoredAnswer blank, const wire::Function &function) {
    std::optional<v1::StoredAnswer> found = request_.retune() ? std::nullopt : daemon_.store_.find(blank);
    if (!found || !fits(found->report(), function))
      return blank;
    if (found->question() != blank.question() && restsOnData(*found))
      return blank;
    // The client takes its own time off the budget, so an equal one varies a little.
    constexpr double slack = 1.2;
    const double limit = found->report().limited_to_seconds();
    blank.mutable_report()->Swap(found->mutable_report());
    blank.mutable_report()->set_stored(blank.report().settled() ||
                                       (limit > 0 && secondsToSearch(function) < slack * limit));
    blank.set_copies(found->copies());
    // The stored report came from other code of this client's, so no other client may be served the result.
    if (found->question() != blank.question() && !found->owner().empty())
      blank.clear_question();
    return blank;
  }

  v1::FunctionReport answerFor(const wire::Function &function) {
    const v1::TuneRequest narrowed = narrowTo(function, request_);
    v1::StoredAnswer blank;
    *blank.mutable_request() = conditionsOf(narrowed, request_.kernel());
    blank.set_fingerprint(function.fingerprint());
    blank.set_conditions(digestOfConditions(function, blank.request()));
    *blank.mutable_machine() = request_.has_stored_for() ? request_.stored_for() : machine_;
    blank.set_owner(task_.caller.owner);
    blank.set_question(task_.question);
    const std::string copies = digestOfCopies(function);

    v1::StoredAnswer search;
    const auto lookUp = [&] {
      search = recall(blank, function);
      return search.report().stored() && (search.copies() == copies || !hasAnyWinner(search.report()));
    };
    ++daemon_.asked_;
    bool known = lookUp();
    if (!known && request_.stored_only())
      throw Failure(v1::Error::NOT_STORED, "the store has no answer for it");
    // A job that ran meanwhile may have answered the same question.
    if (!known && (!place_ || !shareOfBudget(function).passed())) {
      takeTurn(function);
      known = lookUp();
    }
    log_(Stage::Store, function.name(),
         known ? " is answered from the store; --retune would search again"
               : absl::StrCat(" is tuned, going on from ", search.report().trials_size(), " stored trials"));
    if (known) {
      ++daemon_.hits_;
      return search.report();
    }

    Goals goals(narrowed);
    goals.log = log_;
    goals.limits = [&](std::uint64_t bytes) { return daemon_.workers_.limits(bytes); };
    goals.mayTakeLonger = request_.budget_seconds() == 0;
    Deadline deadline = shareOfBudget(function);
    search.clear_copies();
    try {
      if (!search.report().stored())
        searchAfresh(function, goals, search);
      if (goals.mayTakeLonger)
        deadline = Deadline(std::max(deadline.left(), copiesShare * defaultSecondsFor(function)));
      if (checkCopies(runner_, function, goals, deadline, *search.mutable_report()))
        search.set_copies(copies);
    } catch (const Cancelled &) {
      if (!search.report().trials().empty())
        save(search);
      throw;
    }
    // The budget ended before this function's turn. Its trials stay stored, but are not in this answer.
    if (!search.report().settled() && search.report().workloads().empty()) {
      search.mutable_report()->clear_trials();
      return search.report();
    }
    save(search);
    logEvent("tuned", {{"job", task_.id},
                       {"function", function.name()},
                       {"key", search.report().key()},
                       {"trials", search.report().trials_size()},
                       {"faster", hasAnyWinner(search.report())}});
    return search.report();
  }

  /// Runs the search, continuing from the trials that `search` already has.
  void searchAfresh(const wire::Function &function, Goals &goals, v1::StoredAnswer &search) {
    v1::FunctionReport &report = *search.mutable_report();
    v1::FunctionReport fresh;
    fresh.set_name(function.name());
    if (!report.noisy())
      fresh.mutable_trials()->Swap(report.mutable_trials());
    report = std::move(fresh);
    if (!request_.retune() && !shareOfBudget(function).passed())
      for (int revision = 1; revision < answerRevision; ++revision)
        for (const v1::StoredAnswer &earlier :
             daemon_.store_.earlierWinners(search, digestOfConditions(function, search.request(), revision)))
          if (fits(earlier.report(), function))
            addWinners(earlier.report(), goals);
    if (!goals.earlierWinners.empty())
      report.add_notes("what won under another LLVM or looptune, or for another client, was tried first and "
                       "measured again");
    for (int loop = 0; loop < function.loops_size(); ++loop)
      if (const auto stale = request_.stale_hints().find(function.loops(loop).mark());
          stale != request_.stale_hints().end() && excessIn(decode(stale->second)).empty())
        goals.staleHints[loop] = readSettings(decode(stale->second));
    if (!request_.retune())
      goals.similarNests = [&](const std::string &place) {
        std::vector<v1::FunctionReport> reports;
        for (const v1::StoredAnswer &similar : daemon_.store_.similarNests(search, place))
          reports.push_back(similar.report());
        return reports;
      };
    worker_.disturbed = false;
    tuneFunction(
        runner_, function, goals, Deadline(secondsToSearch(function)),
        [&](const char *phase, double fraction) { tell(v1::Job::RUNNING, function, phase, fraction); },
        report);
    if (worker_.disturbed) {
      report.set_settled(false);
      report.clear_limited_to_seconds();
      report.add_notes("the daemon read other kernels while this one was timed; ask again to confirm it");
    }
  }

  RequestHandler &daemon_;
  const Task &task_;
  const v1::TuneRequest &request_;
  const v1::Machine machine_;
  Stopwatch stopwatch_;
  double waited_ = 0;
  int done_ = 0;
  /// The place and the pass are declared before the worker, so that they are released after it has ended.
  std::optional<Queue::Place> place_;
  Descriptor pass_;
  GatedRunner worker_;
  wire::Description description_;
  CheckedRunner runner_;
  v1::Answer answer_;
  DecisionLog log_{{request_.trace().begin(), request_.trace().end()}, [this](const std::string &line) {
                     if (answer_.trace_size() < mostTraceLines)
                       answer_.add_trace(line);
                   }};
};

wire::Description RequestHandler::describe(const v1::Kernel &kernel, const v1::Machine &machine,
                                           WorkerRunner &runner, const std::function<bool()> &cancelled) {
  constexpr std::size_t remembered = 256;
  constexpr std::size_t largestRemembered = std::size_t{1} << 17;
  const std::string digest = sha256(kernel.SerializeAsString()) + machine.llvm_version();
  {
    const std::scoped_lock lock(descriptionsMutex_);
    for (const auto &[known, description] : descriptions_)
      if (known == digest)
        return description;
  }
  wire::Description description;
  gate_.read(cancelled, [&] { description = runner.describe(); });
  check(description);
  const std::scoped_lock lock(descriptionsMutex_);
  if (description.ByteSizeLong() <= largestRemembered)
    descriptions_.emplace_front(digest, description);
  if (descriptions_.size() > remembered)
    descriptions_.pop_back();
  return description;
}

v1::Answer RequestHandler::tune(const Task &task) {
  return Tuning(*this, task, workers_.machine()).run();
}

v1::Answer RequestHandler::explain(const v1::ExplainRequest &request,
                                   const std::function<bool()> &cancelled) {
  const v1::Kernel &kernel = request.kernel();
  const v1::Machine machine = workers_.machine();
  WorkerRunner worker(workers_.program(), kernel, cancelled);
  const wire::Description description = describe(kernel, machine, worker, cancelled);
  v1::Answer answer = beginAnswer(description, machine);
  CheckedRunner runner(worker, description);
  constexpr double secondsEach = 60;
  double spent = 0;
  for (const wire::Function &function : description.functions()) {
    v1::FunctionReport report;
    try {
      gate_.compile(cancelled, [&] {
        const Stopwatch stopwatch;
        const absl::Cleanup count = [&] { spent += stopwatch.seconds(); };
        explainFunction(
            runner, function, request.with_plans(),
            Deadline(request.budget_seconds() > 0 ? request.budget_seconds() - spent : secondsEach), report);
      });
    } catch (const Failure &failure) {
      *report.mutable_error() = failure.error();
    }
    addReport(answer, function, std::move(report));
  }
  return answer;
}

} // namespace looptune
