#include "daemon/search/trials.h"

#include "proto/statistics.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace looptune {
namespace {

/// The rounds of one candidate so far, by workload.
struct Record {
  std::vector<LogRatios> repeated;
  std::vector<LogRatios> rotating;
};

void score(Candidate &candidate, const Record &record, const Subject &subject) {
  const bool branches = subject.branchesOnData(candidate.built);
  double logSum = 0;
  double worst = 1;
  candidate.peak = 0;
  for (std::size_t workload = 0; workload < record.repeated.size(); ++workload) {
    double speedup = medianSpeedup(record.repeated[workload]);
    if (!record.rotating[workload].empty())
      if (const double rotating = medianSpeedup(record.rotating[workload]);
          branches || rotating < slowerBelow)
        speedup = std::min(speedup, rotating);
    logSum += std::log(speedup);
    worst = std::min(worst, speedup);
    candidate.peak = std::max(candidate.peak, speedup);
  }
  candidate.unguarded = std::exp(logSum / static_cast<double>(record.repeated.size()));
  candidate.trial.set_search_speedup(worst < slowerBelow ? std::min(worst, candidate.unguarded)
                                                         : candidate.unguarded);
  candidate.trial.set_nanoseconds_per_call(subject.workloads[0].report().nanoseconds_per_call() /
                                           medianSpeedup(record.repeated[0]));
}

} // namespace

bool Candidate::isAdvice() const {
  return anyOf(missing) || !variant().restricted().empty() || !variant().llvm_options().empty();
}

void Candidate::disqualify(v1::Trial::Outcome outcome, const std::string &detail) {
  trial.set_outcome(outcome);
  trial.set_detail(detail);
}

Trials::Trials(const Subject &subject, const std::vector<v1::Trial> &earlier) : subject_(subject) {
  for (const v1::Trial &trial : earlier) {
    Candidate &candidate =
        candidates_.emplace_back(Candidate{.trial = trial, .unguarded = trial.search_speedup()});
    wire::Built assumed;
    for (const v1::LoopHint &each : trial.variant().hints())
      if (trial.classes().reassoc() && !subject.model(each.loop()).reorders().empty())
        assumed.add_reordered_loops(each.loop());
    candidate.missing = subject.missingFor(trial.variant(), assumed);
    byVariant_[trial.variant().SerializeAsString()] = &candidate;
  }
}

void Trials::admit(Candidate &candidate, wire::Built built) const {
  v1::Trial &trial = candidate.trial;
  candidate.disqualify(built.trial().outcome(), built.trial().detail());
  *trial.mutable_effects() = built.trial().effects();
  trial.set_code_hash(built.trial().code_hash());
  trial.set_code_bytes(built.trial().code_bytes());
  *trial.mutable_classes() = subject_.classesOf(trial.variant(), built);
  candidate.missing = subject_.missingFor(trial.variant(), built);
  candidate.built = std::move(built);
  trial.set_advice_only(candidate.isAdvice());
  if (candidate.measured() && trial.code_hash() == subject_.study.baseline().trial().code_hash()) {
    candidate.disqualify(v1::Trial::DUPLICATE, "the same code as the default");
    trial.set_search_speedup(1);
    trial.set_nanoseconds_per_call(subject_.workloads[0].report().nanoseconds_per_call());
  }
}

const Candidate *Trials::twinOf(const Candidate &candidate) const {
  // Advice cannot stand in for a hint that could be applied as it is.
  for (const Candidate &other : candidates_) {
    if (&other == &candidate)
      break;
    if (other.measured() && other.trial.code_hash() == candidate.trial.code_hash() &&
        (!other.isAdvice() || (candidate.isAdvice() && other.variant().restricted().empty() ==
                                                           candidate.variant().restricted().empty())))
      return &other;
  }
  return nullptr;
}

Candidates Trials::evaluate(const std::vector<v1::Variant> &variants, unsigned loop, double seconds) {
  const Deadline deadline(seconds);
  const auto add = [&](const v1::Variant &variant) -> Candidate & {
    Candidate &candidate = candidates_.emplace_back();
    *candidate.trial.mutable_variant() = variant;
    candidate.trial.set_loop(loop);
    byVariant_[variant.SerializeAsString()] = &candidate;
    return candidate;
  };
  std::vector<wire::Job> jobs;
  std::set<std::string> queued;
  for (const v1::Variant &variant : variants) {
    if (const std::string key = variant.SerializeAsString();
        byVariant_.contains(key) || !queued.insert(key).second)
      continue;
    if (const std::string refusal = subject_.refusalOf(variant); !refusal.empty())
      add(variant).disqualify(v1::Trial::REFUSED, refusal);
    else
      jobs.push_back(jobOf(variant, wire::Job::QUICK));
  }

  // Time is kept back to screen what gets built.
  const double screening = 8 * subject_.secondsPerRound(false);
  const auto affordable = static_cast<std::size_t>(std::max((0.7 * seconds / screening) - 1, 0.0));
  cutShort_ |= affordable < jobs.size();
  jobs.resize(std::min(affordable, jobs.size()));
  Candidates field;
  std::vector<std::pair<Candidate *, const Candidate *>> twins;
  std::vector<wire::Built> builds;
  if (!jobs.empty())
    builds = subject_.build(jobs, (0.85 * seconds) - (screening * static_cast<double>(jobs.size() + 1)));
  for (std::size_t index = 0; index < builds.size(); ++index) {
    if (builds[index].trial().outcome() == v1::Trial::OUTCOME_UNSPECIFIED) {
      cutShort_ = true;
      continue;
    }
    Candidate &candidate = add(jobs[index].variant());
    admit(candidate, std::move(builds[index]));
    if (const Candidate *twin = candidate.measured() ? twinOf(candidate) : nullptr) {
      candidate.disqualify(v1::Trial::DUPLICATE, "the same code as another trial");
      twins.emplace_back(&candidate, twin);
    } else if (candidate.measured()) {
      field.push_back(&candidate);
    }
  }
  screen(field, deadline);
  for (const auto &[duplicate, twin] : twins) {
    duplicate->trial.set_search_speedup(twin->trial.search_speedup());
    duplicate->trial.set_nanoseconds_per_call(twin->trial.nanoseconds_per_call());
  }

  Candidates found;
  for (const v1::Variant &variant : variants)
    if (const auto known = byVariant_.find(variant.SerializeAsString()); known != byVariant_.end())
      found.push_back(known->second);
  return found;
}

void Trials::screen(Candidates field, const Deadline &deadline) {
  const std::size_t workloads = subject_.workloads.size();
  std::map<const Candidate *, Record> records;
  for (const Candidate *candidate : field)
    records[candidate] = {std::vector<LogRatios>(workloads), std::vector<LogRatios>(workloads)};

  const auto race = [&](unsigned rounds, bool rotating) {
    for (unsigned workload = 0; workload < workloads && !field.empty(); ++workload) {
      std::vector<unsigned> numbers{0};
      for (const Candidate *candidate : field)
        numbers.push_back(candidate->built.number());
      const wire::Times times = subject_.race(workload, numbers, rounds, rotating);
      for (int lane = 1; lane < times.lanes_size(); ++lane) {
        Candidate &candidate = *field[lane - 1];
        if (const v1::Error &fault = times.lanes(lane).fault(); times.lanes(lane).has_fault())
          candidate.disqualify(fault.code() == v1::Error::TIMED_OUT ? v1::Trial::TIMED_OUT
                                                                    : v1::Trial::CRASHED,
                               fault.message());
        Record &record = records[&candidate];
        std::ranges::copy(
            logRatios(times.lanes(0).nanoseconds_per_call(), times.lanes(lane).nanoseconds_per_call()),
            std::back_inserter((rotating ? record.rotating : record.repeated)[workload]));
      }
      std::erase_if(field, [](const Candidate *candidate) { return !candidate->measured(); });
    }
    for (Candidate *candidate : field)
      score(*candidate, records[candidate], subject_);
  };
  // Clear losers go after a few rounds; the closer the rest are to the best, the more rounds they get.
  const auto keepWithin = [&](double margin, unsigned nextRounds) {
    double best = 1;
    for (const Candidate &candidate : candidates_)
      best = std::max(best, candidate.isAdvice() ? 0 : candidate.score());
    std::erase_if(field, [&](const Candidate *candidate) { return candidate->unguarded < best * margin; });
    if (deadline.left() <
        nextRounds * subject_.secondsPerRound(false) * static_cast<double>(field.size() + 1)) {
      cutShort_ |= !field.empty();
      field.clear();
    }
  };

  race(4, false);
  if (std::ranges::any_of(field,
                          [&](const Candidate *each) { return subject_.branchesOnData(each->built); })) {
    std::erase_if(field, [](const Candidate *candidate) { return candidate->unguarded < slowerBelow; });
    race(4, true);
  }
  keepWithin(0.9, 8);
  race(8, false);
  keepWithin(0.96, 20);
  std::erase_if(field, [](const Candidate *candidate) { return candidate->unguarded < 1; });
  race(12, false);
  race(8, true);
}

void Trials::rebuildExactly(Candidates &candidates, double seconds) {
  std::vector<wire::Job> jobs;
  for (const Candidate *candidate : candidates)
    jobs.push_back(jobOf(candidate->variant(), wire::Job::EXACT));
  std::vector<wire::Built> builds = subject_.build(jobs, seconds);
  Candidates fit;
  for (std::size_t index = 0; index < builds.size(); ++index) {
    if (builds[index].trial().outcome() == v1::Trial::OUTCOME_UNSPECIFIED) {
      cutShort_ = true;
      continue;
    }
    admit(*candidates[index], std::move(builds[index]));
    if (candidates[index]->measured())
      fit.push_back(candidates[index]);
  }
  candidates = std::move(fit);
}

} // namespace looptune
