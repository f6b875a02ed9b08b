#include "daemon/service/jobs.h"

#include "daemon/search/copies.h"
#include "daemon/search/tuning.h"
#include "daemon/service/request.h"
#include "daemon/service/worker_runner.h"
#include "proto/failure.h"
#include "proto/verdicts.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace looptune {
namespace {

constexpr double defaultSecondsPerFunction = 10;

/// Names and places always come from the present request, never from the store.
void locate(const wire::Function &function, v1::FunctionReport &report) {
  report.set_name(function.name());
  report.set_linkage_name(function.linkage_name());
  *report.mutable_place() = function.place();
  for (v1::LoopReport &each : *report.mutable_loops()) {
    const v1::Loop &present = function.loops(static_cast<int>(each.loop().id()));
    *each.mutable_loop()->mutable_place() = present.place();
    each.mutable_loop()->set_function(present.function());
    each.mutable_loop()->set_name(present.name());
    each.mutable_loop()->set_mark(present.mark());
  }
}

/// Library loops that a function happens to reach are left out where there is nothing to say of them.
void dropNoise(const wire::Function &function, v1::FunctionReport &report) {
  auto &loops = *report.mutable_loops();
  const auto isNoise = [&](const v1::LoopReport &each) {
    const bool idle = !report.workloads().empty() &&
                      report.workloads(0).trip_counts(static_cast<int>(each.loop().id())) <= 1;
    return each.loop().mark() == 0 && each.loop().place().file() != function.place().file() &&
           each.loop().function() != function.name() &&
           ((idle && each.verdict().kind() == v1::Verdict::NOT_TUNABLE) ||
            !each.loop().by_default().replaced_by().empty());
  };
  if (function.incidental() || !std::ranges::all_of(loops, isNoise))
    loops.erase(std::remove_if(loops.begin(), loops.end(), isNoise), loops.end());
}

bool hasWinner(const v1::FunctionReport &report) {
  return std::ranges::any_of(report.loops(), isFaster);
}

v1::Answer beginAnswer(const wire::Description &description) {
  v1::Answer answer;
  *answer.mutable_machine() = description.machine();
  *answer.mutable_notes() = description.notes();
  return answer;
}

void addReport(v1::Answer &answer, const wire::Function &function, v1::FunctionReport report) {
  locate(function, report);
  dropNoise(function, report);
  std::ranges::sort(*report.mutable_loops(), {}, [&](const v1::LoopReport &each) {
    const v1::Place &place = each.loop().place();
    return std::tuple(place.file() != function.place().file(), place.file(), place.line(), place.column(),
                      each.loop().id());
  });
  if (function.incidental() && report.has_error())
    answer.add_notes(function.name() +
                     " has no loop of its own, and was passed over: " + report.error().message());
  else if (report.has_error() || !report.loops().empty())
    *answer.add_functions() = std::move(report);
}

} // namespace

class Jobs::Tuning {
public:
  Tuning(Jobs &jobs, const v1::TuneRequest &request, const Listener &listener)
      : jobs_(jobs), request_(request), listener_(listener),
        runner_(jobs.worker_, request.kernel(), listener.cancelled), turn_(jobs.machine_, std::defer_lock),
        description_(jobs.describe(request.kernel(), runner_)), answer_(beginAnswer(description_)) {}

  v1::Answer run() {
    requireKnownArguments(request_, description_);
    for (const wire::Function &function : description_.functions()) {
      v1::FunctionReport report;
      try {
        report = answerFor(function);
        if (request_.with_assembly()) {
          takeTurn(function);
          addAssembly(runner_, function, report);
        }
      } catch (const Failure &failure) {
        spdlog::info("{}: {}", function.name(), failure.what());
        *report.mutable_error() = failure.error();
      }
      addReport(answer_, function, std::move(report));
      ++done_;
    }
    answer_.mutable_phases()->Add(runner_.phases().begin(), runner_.phases().end());
    return answer_;
  }

private:
  void tell(const wire::Function &function, const char *phase, double fraction) const {
    v1::Progress progress;
    progress.set_function(function.name());
    progress.set_phase(phase);
    progress.set_fraction((done_ + fraction) / description_.functions_size());
    listener_.onProgress(progress);
  }

  /// Returns whether it had to wait for another job.
  bool takeTurn(const wire::Function &function) {
    if (turn_.owns_lock() || turn_.try_lock())
      return false;
    tell(function, "waiting for another job", 0);
    const Stopwatch watch;
    while (!turn_.try_lock_for(std::chrono::milliseconds(50)))
      if (listener_.cancelled())
        throw Cancelled();
    waited_ = watch.seconds();
    runner_.addTime("wait for other jobs", waited_);
    return true;
  }

  [[nodiscard]] Deadline shareOfBudget() const {
    if (request_.budget_seconds() == 0)
      return Deadline(defaultSecondsPerFunction);
    // Most functions need less than an even share. Under this much none gets an answer, so a few get enough.
    constexpr double leastUseful = 1;
    const double left = request_.budget_seconds() - (watch_.seconds() - waited_);
    return Deadline(std::min(left, std::max(left / (description_.functions_size() - done_), leastUseful)));
  }

  void save(const SearchKey &key, const v1::TuneRequest &conditions, const StoredSearch &search) {
    const Stopwatch watch;
    try {
      jobs_.store_.save(key, conditions, search);
    } catch (const std::runtime_error &error) {
      spdlog::error("{}", error.what());
      answer_.add_notes(std::string("the answer was not stored: ") + error.what());
    }
    runner_.addTime("store", watch.seconds());
  }

  v1::FunctionReport answerFor(const wire::Function &function) {
    const v1::TuneRequest narrowed = narrowTo(function, request_);
    const v1::TuneRequest conditions = conditionsOf(narrowed, request_.kernel());
    const SearchKey key = keyOf(function, conditions, description_.machine());
    const std::string copies = digestOfCopies(function);

    StoredSearch search;
    const auto lookUp = [&] {
      search = request_.retune() ? StoredSearch() : jobs_.store_.find(key).value_or(StoredSearch());
      search.report.set_stored(search.report.settled());
      return search.report.settled() && (search.copies == copies || !hasWinner(search.report));
    };
    // The job that this one waited for may have answered the same question.
    if (lookUp() || (takeTurn(function) && lookUp()))
      return search.report;

    const Goals goals(narrowed);
    const Deadline deadline = shareOfBudget();
    if (!search.report.settled()) {
      v1::FunctionReport fresh;
      fresh.set_name(function.name());
      if (!search.report.noisy())
        fresh.mutable_trials()->Swap(search.report.mutable_trials());
      search.report = std::move(fresh);
      try {
        // A winner is of no use until the other copies of its loop are checked.
        tuneFunction(
            runner_, function, goals, Deadline(deadline.left() * (function.copies().empty() ? 1 : 0.7)),
            [&](const char *phase, double fraction) { tell(function, phase, fraction); }, search.report);
      } catch (const Cancelled &) {
        // An interrupted --retune must not cost the answer that it was to replace.
        if (!request_.retune() && !search.report.trials().empty())
          save(key, conditions, search);
        throw;
      }
    }
    search.copies = checkCopies(runner_, function, goals, deadline, search.report) ? copies : "";
    spdlog::info("{}: {} trials, {}", function.name(), search.report.trials_size(),
                 hasWinner(search.report) ? "faster" : "no hint");
    save(key, conditions, search);
    return search.report;
  }

  Jobs &jobs_;
  const v1::TuneRequest &request_;
  const Listener &listener_;
  Stopwatch watch_;
  double waited_ = 0;
  int done_ = 0;
  WorkerRunner runner_;
  std::unique_lock<std::timed_mutex> turn_;
  wire::Description description_;
  v1::Answer answer_;
};

wire::Description Jobs::describe(const v1::Kernel &kernel, WorkerRunner &runner) {
  constexpr std::size_t remembered = 32;
  const std::string digest = sha256(kernel.SerializeAsString());
  {
    const std::scoped_lock lock(descriptionsMutex_);
    for (const auto &[known, description] : descriptions_)
      if (known == digest)
        return description;
  }
  wire::Description description = runner.describe();
  const std::scoped_lock lock(descriptionsMutex_);
  descriptions_.emplace_front(digest, description);
  if (descriptions_.size() > remembered)
    descriptions_.pop_back();
  return description;
}

v1::Answer Jobs::tune(const v1::TuneRequest &request, const Listener &listener) {
  validate(request);
  return Tuning(*this, request, listener).run();
}

v1::Answer Jobs::explain(const v1::Kernel &kernel, const Listener &listener) {
  validate(kernel);
  WorkerRunner runner(worker_, kernel, listener.cancelled);
  const wire::Description description = describe(kernel, runner);
  v1::Answer answer = beginAnswer(description);
  for (const wire::Function &function : description.functions()) {
    v1::FunctionReport report;
    try {
      explainFunction(runner, function, report);
    } catch (const Failure &failure) {
      *report.mutable_error() = failure.error();
    }
    addReport(answer, function, std::move(report));
  }
  return answer;
}

} // namespace looptune
