#include "client/display/phrases.h"
#include "client/display/status.h"
#include "client/program/build/staleness.h"
#include "client/program/profile/calls.h"
#include "client/program/shapes.h"
#include "client/program/tuning.h"
#include "client/program/validate/validation.h"
#include "client/toolchain/driver.h"
#include "passes/hint/shape_plan.h"
#include "proto/hint_codec.h"
#include "proto/reasons.h"
#include "proto/verdicts.h"
#include "support/llvm_release.h"
#include "support/timing_gate.h"

#include <absl/strings/str_format.h>

#include <deque>

namespace looptune {
namespace {

/// A site with recorded calls.
struct Source {
  const RecordedWorkload *workload = nullptr;
  const RecordingSite *site = nullptr;
  std::size_t unit = 0;
  std::vector<Burst> bursts;
};

struct Kernel {
  std::set<Mark> marks;
  std::vector<const Source *> sources;
  double share = 0;
};

/// A request, and what is needed to read its answer.
struct Question {
  v1::TuneRequest request;
  /// For each workload, the real trip counts of the loops whose recorded calls were cut short.
  std::vector<std::map<Mark, double>> trips;
  bool effectsKnown = true;
};

bool compilesAlike(const v1::Effect &lifted, const ListedLoop &inPlace) {
  return std::max(lifted.width(), 1U) == std::max(inPlace.width, 1U) &&
         (lifted.width() > 1 ? lifted.interleave() == inPlace.interleave
                             : !lifted.fully_unrolled() || inPlace.fullyUnrolled);
}

/// A replay whose time differs from the program's by this factor, either way, does not represent the program.
constexpr double mostMisfit = 2;

/// The replay's time over the program's, on the workload where they are furthest apart. 1 if that is not
/// known.
double misfitOf(const v1::FunctionReport &report) {
  double worst = 1;
  for (const v1::WorkloadReport &workload : report.workloads())
    if (const double ratio = workload.replayed_seconds() / workload.program_seconds();
        std::isfinite(ratio) && std::abs(std::log(ratio)) > std::abs(std::log(worst)))
      worst = ratio;
  return worst;
}

/// Why no loop with this one's mark is left when the nests are lifted.
std::string whyGone(const ListedLoop &loop) {
  if (!loop.idiom.empty())
    return "LLVM replaces the loop by " + loop.idiom + ", which no hint can change; " +
           (loop.idiom == "memset" ? "set only what is read before it is stored again"
                                   : "leave the values in place, and change a pointer or an index");
  return "LLVM merges it with another loop or drops its metadata, and any hint with that; as a plain `for` "
         "loop in a function of its own it may be tunable";
}

struct Asked {
  const Kernel &kernel;
  Question question;
  v1::Answer answer;

  [[nodiscard]] bool ranOutOfTime() const {
    return std::ranges::any_of(answer.functions(), [](const v1::FunctionReport &each) {
      return !each.has_error() && !each.settled() && !each.noisy() && each.limited_to_seconds() == 0;
    });
  }
  [[nodiscard]] bool hasWinner() const {
    return !answer.functions().empty() && std::ranges::any_of(answer.functions(0).loops(), isFasterInLock);
  }
};

class Nominator {
public:
  Nominator(const Client &client, const v1::TuneRequest &settings, const Builder &builder,
            const std::vector<RecordedWorkload> &workloads, const Lock &lock, Candidates &candidates)
      : client_(client), settings_(settings), builder_(builder), workloads_(workloads), lock_(lock),
        candidates_(candidates) {}

  void run(const Deadline &deadline) {
    constexpr double leastUseful = 1;
    for (const RecordedWorkload &workload : workloads_)
      readCalls(workload);
    const std::vector<Kernel> kernels = gather();
    double shares = 0;
    for (const Kernel &kernel : kernels)
      shares += kernel.share;
    ProgressBar bar;
    std::vector<Asked> unfinished;
    for (const Kernel &kernel : kernels) {
      bar.show(builder_.loops().at(kernel.sources[0]->site->marks[0]).name, "replaying",
               static_cast<double>(&kernel - kernels.data()) / static_cast<double>(kernels.size()));
      const double left = deadline.left() + candidates_.waitedSeconds;
      // Most kernels need far less than their share.
      const double seconds = std::max(2 * left * kernel.share / shares, 2 * leastUseful);
      shares -= kernel.share;
      // A lock entry with reassoc or ivdep is safe only on some data, so it is checked whatever the budget.
      if (left < leastUseful && incumbentsOf(kernel).empty())
        leaveUntried(kernel);
      else if (Asked asked = ask(kernel, std::clamp(left, 1e-3, seconds)); asked.ranOutOfTime())
        unfinished.push_back(std::move(asked));
      else
        take(asked);
    }
    // What the others did not need goes to these. The daemon goes on from their stored trials.
    for (const Asked &asked : unfinished) {
      const double left = deadline.left() + candidates_.waitedSeconds;
      const Asked again = left > 2 * leastUseful ? ask(asked.kernel, left) : asked;
      take(again.ranOutOfTime() && asked.hasWinner() && !again.hasWinner() ? asked : again);
    }
    for (const Kernel &kernel : kernels)
      if (const double left = deadline.left() + candidates_.waitedSeconds; left > 4 * leastUseful)
        searchShapes(kernel, left / 4);
    for (auto &[mark, loop] : candidates_.loops) {
      if (loop.method() == v1::HotLoop::REPLAYED) {
        loop.clear_obstacle();
      } else if (loop.obstacle().empty()) {
        loop.set_obstacle(whyGone(builder_.loops().at(mark)));
        candidates_.optimizedAway.insert(mark);
      }
      candidates_.log(Stage::Program, "the loop at line ", builder_.loops().at(mark).line, " of ",
                      builder_.loops().at(mark).name,
                      loop.obstacle().empty() ? " is replayed" : " is not replayed: ", loop.obstacle());
    }
  }

private:
  template <typename Marks>
  void obstruct(const Marks &marks, const std::string &obstacle) {
    for (const Mark mark : marks)
      if (const auto loop = candidates_.loops.find(mark); loop != candidates_.loops.end())
        loop->second.set_obstacle(obstacle);
  }

  void leaveUntried(const Kernel &kernel) {
    obstruct(kernel.marks, "the budget ran out before its turn; tune again to go on, or raise --budget");
    candidates_.untried.insert(kernel.marks.begin(), kernel.marks.end());
  }

  void readCalls(const RecordedWorkload &workload) {
    std::map<std::uint64_t, SiteCalls> calls =
        parseCalls(files_.emplace_back(readFile(workload.folder / recording::fileName)));
    for (const auto &[mark, reason] : workload.unlifted)
      obstruct(std::array{mark}, reason);
    for (const auto &[site, unit] : workload.sites)
      for (const Mark mark : site.marks)
        if (const auto loop = candidates_.loops.find(mark);
            loop != candidates_.loops.end() && loop->second.obstacle().empty())
          loop->second.set_obstacle("the recording has none of its calls");
    // Outer sites come first, so the obstacle that a loop ends up with is that of its innermost site.
    for (const auto &[site, unit] : workload.sites) {
      SiteCalls &own = calls[site.id];
      const bool handedDown = std::ranges::any_of(workload.sites, [&](const auto &each) {
        return each.first.parent == site.id &&
               (!calls[each.first.id].bursts.empty() || calls[each.first.id].obstacle);
      });
      if (own.obstacle)
        obstruct(site.marks, *own.obstacle < site.obstacles.size()
                                 ? site.obstacles[*own.obstacle]
                                 : "a few of its iterations are too long to record");
      if (!own.bursts.empty() && !handedDown && builder_.loops().contains(site.marks.at(0)))
        sources_.push_back({&workload, &site, unit, own.bursts});
    }
  }

  /// Merges the sites that share a loop into kernels, and sorts the kernels by their share of the run.
  [[nodiscard]] std::vector<Kernel> gather() const {
    std::vector<Kernel> kernels;
    for (const Source &source : sources_) {
      Kernel joined{{source.site->marks.begin(), source.site->marks.end()}, {&source}};
      joined.marks.erase(0);
      std::erase_if(kernels, [&](Kernel &other) {
        if (std::ranges::none_of(source.site->marks, [&](Mark mark) { return other.marks.contains(mark); }))
          return false;
        joined.marks.merge(other.marks);
        joined.sources.insert(joined.sources.begin(), other.sources.begin(), other.sources.end());
        return true;
      });
      kernels.push_back(std::move(joined));
    }
    for (Kernel &kernel : kernels)
      kernel.share = candidates_.shareOf(kernel.marks);
    std::erase_if(kernels, [](const Kernel &each) { return each.share == 0; });
    std::ranges::sort(kernels, std::greater(), &Kernel::share);
    return kernels;
  }

  const v1::CompileOptions &optionsOfUnit(std::size_t unit) {
    const auto [found, isNew] = options_.try_emplace(unit);
    if (Words ignored; isNew) {
      found->second = optionsOf(builder_.project().units.at(unit).compilation, ignored);
      // The plugin runs unroll-and-jam wherever a lock asks for it, so the replay may use it too.
      found->second.add_llvm_options(std::string("-") + release::jamOption);
    }
    return found->second;
  }

  /// With a `shape`, only its calls.
  void addRecording(const Kernel &kernel, const CallShape *shape, const RecordedWorkload &workload,
                    Question &question) {
    v1::Kernel &code = *question.request.mutable_kernel();
    std::vector<const Burst *> bursts;
    std::deque<Burst> ofShape;
    std::map<std::uint64_t, const Source *> bySite;
    std::set<Mark> outermost;
    for (const Source *source : kernel.sources)
      if (source->workload == &workload) {
        bySite[source->site->id] = source;
        outermost.insert(source->site->marks[0]);
        for (const Burst &burst : source->bursts)
          if (const Burst &own = shape ? ofShape.emplace_back(shape->within(burst)) : burst;
              !own.calls.empty())
            bursts.push_back(&own);
      }
    if (bursts.empty())
      return;
    v1::Recording &recording = *question.request.add_workloads()->mutable_recording();
    recording.set_shape(shape ? shape->number : 0);
    // The profile has all ranks, and the recording only the first few.
    const double ranks = std::max<double>(workload.profile.ranks, recording::recordingRanks);
    recording.set_seconds(workload.profile.within(outermost) * (shape ? shape->part : 1) *
                          recording::recordingRanks / ranks);
    std::map<Mark, double> &trips = question.trips.emplace_back();
    std::map<std::uint64_t, int> nests;
    for (const auto &[burst, importance] : drawBursts(bursts)) {
      const Source &source = *bySite.at(burst->site);
      const auto [nest, isNew] = nests.try_emplace(burst->site, code.nests_size());
      if (isNew)
        code.add_nests()->set_module(readFile(nestFile(workload.folder, burst->site)));
      if (!code.has_options())
        *code.mutable_options() = optionsOfUnit(source.unit);
      question.effectsKnown &= builder_.plain().at(source.unit).listing.effectsKnown;
      for (const Burst::Call &each : burst->calls) {
        v1::Recording::Call &call = *recording.add_calls() = decodeCall(each);
        call.set_nest(nest->second);
        call.set_weight(importance / burst->accesses);
        if (call.iterations() == 0)
          continue;
        code.mutable_nests(nest->second)->set_shortened(true);
        // If a call was cut short and its full length is unknown, its time cannot be compared with the run's.
        if (each.header.trips == 0)
          recording.set_seconds(0);
        else
          trips[source.site->marks[0]] = static_cast<double>(each.header.trips);
      }
    }
  }

  [[nodiscard]] std::vector<v1::TuneRequest::Incumbent> incumbentsOf(const Kernel &kernel) const {
    std::vector<v1::TuneRequest::Incumbent> incumbents;
    for (const LockEntry &entry : lock_)
      if (const ListedLoop *loop = entry.reassoc || entry.ivdep ? builder_.loopOf(entry) : nullptr;
          loop && kernel.marks.contains(loop->mark)) {
        v1::TuneRequest::Incumbent &incumbent = incumbents.emplace_back();
        incumbent.set_mark(loop->mark);
        *incumbent.mutable_hint() = encode(entry.hint);
        incumbent.set_tolerance(settings_.has_tolerance() ? 0 : entry.tolerance);
      }
    return incumbents;
  }

  Asked ask(const Kernel &kernel, double seconds, const CallShape *shape = nullptr) {
    Question question{settings_};
    for (const Mark mark : kernel.marks)
      if (const LockEntry *stale = builder_.loops().contains(mark)
                                       ? staleEntryOf(builder_.loops().at(mark), lock_, builder_)
                                       : nullptr)
        (*question.request.mutable_stale_hints())[mark] = encode(Plans::in(stale->hint).general);
    for (const v1::TuneRequest::Incumbent &incumbent : incumbentsOf(kernel))
      *question.request.add_incumbents() = incumbent;
    question.request.clear_workloads();
    question.request.set_budget_seconds(seconds);
    for (const RecordedWorkload &workload : workloads_)
      addRecording(kernel, shape, workload, question);
    absl::StatusOr<v1::Answer> answer = client_.tune(question.request);
    // One retry may help: a new worker has another address layout, and the machine may be quieter.
    if (answer.ok() && !answer->functions().empty() &&
        (answer->functions(0).error().code() == v1::Error::NO_VALID_INPUT || answer->functions(0).noisy()))
      answer = client_.tune(question.request);
    if (absl::IsInvalidArgument(answer.status()) || absl::IsInternal(answer.status())) {
      obstruct(kernel.marks, absl::StrCat("the daemon refuses it: ", answer.status().message()));
      return {kernel};
    }
    v1::Answer answered = valueOf(std::move(answer));
    printTrace(answered);
    for (const v1::PhaseTime &phase : answered.phases())
      candidates_.waitedSeconds += phase.name() == waitPhase ? phase.seconds() : 0;
    return {kernel, std::move(question), std::move(answered)};
  }

  void take(const Asked &asked) {
    const auto &[kernel, question, answer] = asked;
    for (const v1::FunctionReport &report : answer.functions()) {
      candidates_.objections.insert(report.objections().begin(), report.objections().end());
      if (report.has_error())
        obstruct(kernel.marks, "its replay fails: " + report.error().message());
      else if (report.workloads().empty() && !report.settled())
        leaveUntried(kernel);
      else
        take(kernel, question, report);
    }
  }

  ShapeWinner winnerFor(const Kernel &kernel, const CallShape &shape, double seconds) {
    const Asked asked = ask(kernel, seconds, &shape);
    ShapeWinner winner{.part = shape.part};
    for (const v1::FunctionReport &report : asked.answer.functions())
      for (const v1::LoopReport &each : report.loops()) {
        const Mark mark = each.loop().mark();
        if (!builder_.loops().contains(mark) || report.workloads().empty())
          continue;
        const auto real = asked.question.trips.at(0).find(mark);
        winner.trips[mark] = real == asked.question.trips[0].end()
                                 ? report.workloads(0).trip_counts(static_cast<int>(each.loop().id()))
                                 : real->second;
        if (const v1::Verdict &verdict = lockVerdictOf(each); isFasterInLock(each)) {
          winner.speedup = verdict.measurement().speedup().estimate();
          winner.option.hints[mark] = entryOf(mark, verdict.annotation().hint(), verdict.classes());
          winner.option.guards[mark] = verdict.guard();
        }
      }
    return winner;
  }

  /// Gives the kernel's group one more option if its calls come in shapes that want different plans.
  void searchShapes(const Kernel &kernel, double seconds) {
    constexpr double leastShare = 0.05;
    const auto group = std::ranges::find(candidates_.groups, kernel.marks, &Group::marks);
    std::vector<const Burst *> bursts;
    for (const Source *source : kernel.sources)
      for (const Burst &burst : source->bursts)
        bursts.push_back(&burst);
    const auto shapes = partByShape(bursts);
    // What is not exact is checked again at each tuning, which takes one plan for all calls.
    if (!shapes || group == candidates_.groups.end() || kernel.share < leastShare || settings_.no_guards() ||
        anyOf(settings_.allow()))
      return;
    double together = 1;
    std::map<Mark, Mark> outer;
    for (const v1::LoopReport &each : group->replay.loops()) {
      if (isFasterInLock(each))
        together = lockVerdictOf(each).measurement().speedup().estimate();
      for (const v1::LoopReport &around : group->replay.loops())
        if (each.loop().has_within() && around.loop().id() == each.loop().within() &&
            builder_.loops().contains(around.loop().mark()))
          outer[each.loop().mark()] = around.loop().mark();
    }
    const std::array winners{winnerFor(kernel, (*shapes)[0], seconds),
                             winnerFor(kernel, (*shapes)[1], seconds)};
    for (const ShapeWinner &each : winners)
      candidates_.log(Stage::Program, "a shape with ", each.part, " of its nest's time gains ", each.speedup,
                      " by ", nameOf(each.option), ", where all gain ", together);
    if (auto joined = joinShapes(winners, together, outer, [&](Mark mark) { return entryOf(mark, {}, {}); }))
      group->options.push_back(std::move(*joined));
  }

  [[nodiscard]] LockEntry entryOf(Mark mark, const v1::Hint &hint, const v1::Classes &classes) const {
    LockEntry entry = entryFor(builder_.loops().at(mark), decode(hint), builder_.root());
    entry.reassoc = classes.reassoc();
    entry.ivdep = classes.ivdep();
    entry.tolerance = entry.reassoc && settings_.tolerance() != defaultTolerance ? settings_.tolerance() : 0;
    return entry;
  }

  void propose(const v1::FunctionReport &report, const v1::LoopReport &loop, Group &group) const {
    for (const v1::Advice &advice : loop.verdict().advice()) {
      Proposal proposal{.mark = loop.loop().mark(),
                        .advice = advice,
                        .action = {advice.permissions().reassoc(), advice.permissions().ivdep()}};
      for (const v1::LoopHint &each : advice.variant().hints()) {
        const auto hinted =
            std::ranges::find(report.loops(), each.loop(), [](const auto &one) { return one.loop().id(); });
        if (hinted != report.loops().end() && builder_.loops().contains(hinted->loop().mark()))
          proposal.option.hints[hinted->loop().mark()] =
              entryOf(hinted->loop().mark(), each.hint(), advice.measurement().classes());
      }
      v1::Verdict followed;
      *followed.mutable_classes() = advice.measurement().classes();
      *followed.mutable_measurement() = advice.measurement();
      proposal.proviso = describeSafety(loop.loop(), followed);
      if (advice.variant().restricted().empty() || addRestrict(proposal, builder_))
        group.proposals.push_back(std::move(proposal));
    }
  }

  void take(const Kernel &kernel, const Question &question, const v1::FunctionReport &report) {
    const double misfit = misfitOf(report);
    const bool matches = std::abs(std::log(misfit)) < std::log(mostMisfit);
    Group group{.marks = kernel.marks, .replay = report};
    group.replay.clear_trials();
    group.replay.clear_samples();
    Option option{.origin = Option::Origin::Replay};
    for (const v1::LoopReport &each : report.loops()) {
      const Mark mark = each.loop().mark();
      const v1::Verdict &verdict = lockVerdictOf(each);
      if (!builder_.loops().contains(mark) ||
          (!candidates_.loops.contains(mark) && !isFasterInLock(each) && each.verdict().advice().empty()))
        continue;
      v1::HotLoop &loop = candidates_.loops[mark];
      if (verdict.kind() == v1::Verdict::NOT_TUNABLE) {
        loop.set_obstacle(verdict.reason());
        continue;
      }
      loop.set_method(v1::HotLoop::REPLAYED);
      loop.set_reason(matches ? verdict.reason() : "no hint that was tried gains");
      *loop.mutable_notes() = report.notes();
      // A hint that wins here may yet be dropped, and the loop's code then holds it back as before.
      *loop.mutable_reasons() = hasWinner(each) ? each.loop().model().reasons() : each.verdict().reasons();
      if (misfit < 1 / (mostMisfit * mostMisfit))
        putFirst(makeReason(
                     "slower-in-program",
                     absl::StrFormat("it takes %.0f times as long in the program as in a replay", 1 / misfit),
                     "look for page faults on new memory, or for other code that empties the caches"),
                 loop);
      for (int index = 0; index < report.workloads_size(); ++index) {
        const auto real = question.trips.at(index).find(mark);
        loop.add_trip_counts(real == question.trips[index].end()
                                 ? report.workloads(index).trip_counts(static_cast<int>(each.loop().id()))
                                 : real->second);
      }
      if (!matches) {
        loop.add_notes(
            absl::StrFormat("replayed, its nest takes %.2g times as long as in the program, so only "
                            "the program's own times count",
                            misfit));
        group.unfaithful.insert(mark);
      }
      if (question.effectsKnown && each.loop().has_by_default() &&
          !compilesAlike(each.loop().by_default(), builder_.loops().at(mark))) {
        loop.add_notes(absl::StrCat("lifted, it compiles differently than in place: ",
                                    describeEffect(each.loop().by_default())));
        group.unfaithful.insert(mark);
      }
      propose(report, each, group);
      if (!isFasterInLock(each))
        continue;
      if (verdict.has_branch_coverage())
        *loop.mutable_branch_coverage() = verdict.branch_coverage();
      if (verdict.has_guard())
        option.guards[mark] = verdict.guard();
      option.hints[mark] = entryOf(mark, verdict.annotation().hint(), verdict.classes());
      if (matches)
        option.inReplay = verdict.measurement().speedup();
      if (anyOf(verdict.classes()))
        loop.add_notes(describeSafety(each.loop(), verdict));
    }
    if (!option.hints.empty())
      group.options.push_back(std::move(option));
    candidates_.groups.push_back(std::move(group));
  }

  const Client &client_;
  const v1::TuneRequest &settings_;
  const Builder &builder_;
  const std::vector<RecordedWorkload> &workloads_;
  const Lock &lock_;
  Candidates &candidates_;
  std::deque<std::string> files_;
  std::deque<Source> sources_;
  std::map<std::size_t, v1::CompileOptions> options_;
};

} // namespace

void nominateByReplay(const Client &client, const v1::TuneRequest &settings, const Builder &builder,
                      const std::vector<RecordedWorkload> &workloads, const Lock &lock,
                      const Deadline &deadline, Candidates &candidates) {
  Nominator(client, settings, builder, workloads, lock, candidates).run(deadline);
}

} // namespace looptune
