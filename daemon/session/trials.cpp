#include "daemon/session/trials.h"

#include "daemon/session/variants.h"
#include "daemon/session/worker_sampler.h"
#include "proto/hint_codec.h"

#include <absl/strings/str_format.h>

#include <set>

namespace looptune {
namespace {

/// A candidate with this gain is raced in place of the default.
constexpr double referenceGain = 1.5;
/// The assumed slowdown of other candidates against the best, for estimating how long screening takes.
constexpr double fieldOverBest = 3;
/// The parts of a wave's time that screening may take, and that compiling and screening together may.
constexpr double screeningShare = 0.7;
constexpr double waveShare = 0.85;
/// The part of screening's rounds that a candidate gets on average.
constexpr double usualPartOfRounds = 1.0 / 3;

/// The variant with the widths and interleave counts that LLVM took in place of those asked for, if any
/// differ.
std::optional<v1::Variant> asApplied(const v1::Trial &trial, Dialect dialect) {
  if (trial.outcome() != v1::Trial::NOT_APPLIED)
    return std::nullopt;
  v1::Variant variant = trial.variant();
  for (v1::LoopHint &each : *variant.mutable_hints()) {
    std::optional<Settings> settings = exactSettings(decode(each.hint()), dialect);
    if (!settings || settings->width <= 1 || static_cast<int>(each.loop()) >= trial.effects_size())
      continue;
    if (const v1::Effect &effect = trial.effects(static_cast<int>(each.loop())); effect.width() > 1) {
      settings->width = effect.width();
      settings->interleave = settings->interleave > 0 ? std::max(effect.interleave(), 1U) : 0;
      *each.mutable_hint() = encode(toHint(*settings, dialect));
    }
  }
  return variant.SerializeAsString() == trial.variant().SerializeAsString() ? std::nullopt
                                                                            : std::optional(variant);
}

} // namespace

bool Candidate::isAdvice() const {
  return !fitsLock() || (!variant().llvm_options().empty() && !isGuarded(variant()));
}

bool Candidate::fitsSource() const {
  return !isAdvice() && !isGuarded(variant());
}

bool Candidate::fitsLock() const {
  return !anyOf(missing) && variant().restricted().empty();
}

Demands Candidate::demands() const {
  Demands demands{trial.classes().ivdep(), trial.classes().reassoc(), variant().hints_size()};
  for (const v1::LoopHint &each : variant().hints())
    demands.hints += static_cast<int>(std::ranges::count_if(decode(each.hint()), isGuardKey, &HintNode::key));
  return demands;
}

void Candidate::disqualify(v1::Trial::Outcome outcome, const std::string &detail) {
  trial.set_outcome(outcome);
  trial.set_detail(detail);
  trial.clear_search_speedup();
  trial.clear_nanoseconds_per_call();
}

void Candidate::setSpeedup(double speedup, const TuningContext &context) {
  trial.set_search_speedup(speedup);
  trial.set_nanoseconds_per_call(context.workloads[0].report().nanoseconds_per_call() / speedup);
}

Trials::Trials(const TuningContext &context, const std::vector<v1::Trial> &earlier) : context_(context) {
  for (const v1::Trial &trial : earlier) {
    Candidate &candidate =
        candidates_.emplace_back(Candidate{.trial = trial, .meanSpeedup = trial.search_speedup()});
    // A stored trial must win a new experiment, so the outcome of the earlier one is cleared.
    if (candidate.trial.set_decided(false); candidate.measured())
      candidate.trial.clear_detail();
    wire::Built assumed;
    for (const v1::LoopHint &each : trial.variant().hints())
      if (trial.classes().reassoc() && !context.model(each.loop()).reorders().empty())
        assumed.add_reordered_loops(each.loop());
    candidate.missing = context.missingFor(trial.variant(), assumed);
    byVariant_[trial.variant().SerializeAsString()] = &candidate;
  }
}

void Trials::admit(Candidate &candidate, wire::Built built) const {
  v1::Trial &trial = candidate.trial;
  if (built.trial().outcome() == v1::Trial::MEASURED)
    trial.set_outcome(v1::Trial::MEASURED);
  else
    candidate.disqualify(built.trial().outcome(), built.trial().detail());
  trial.set_detail(built.trial().detail());
  *trial.mutable_effects() = built.trial().effects();
  trial.set_code_hash(built.trial().code_hash());
  trial.set_code_bytes(built.trial().code_bytes());
  *trial.mutable_classes() = context_.classesOf(trial.variant(), built);
  candidate.missing = context_.missingFor(trial.variant(), built);
  candidate.built = std::move(built);
  trial.set_advice_only(candidate.isAdvice());
  if (candidate.measured() && trial.code_hash() == context_.study.baseline().trial().code_hash()) {
    candidate.disqualify(v1::Trial::DUPLICATE, "the same code as the default");
    candidate.setSpeedup(1, context_);
  }
  if (const std::optional<std::uint64_t> most = context_.goals.mostGrowth;
      most && candidate.measured() && std::cmp_greater(context_.growthOf(trial), *most))
    candidate.disqualify(v1::Trial::TOO_COSTLY, absl::StrCat("it adds ", context_.growthOf(trial),
                                                             " bytes, and the limit is ", *most));
}

const Candidate *Trials::twinOf(const Candidate &candidate) const {
  // Advice cannot stand in for a hint that could be applied as it is.
  for (const Candidate &other : candidates_) {
    if (&other == &candidate)
      break;
    if (other.measured() && other.trial.code_hash() == candidate.trial.code_hash() &&
        (!candidate.fitsSource() || other.fitsSource()) &&
        (!other.isAdvice() || (candidate.isAdvice() && other.variant().restricted().empty() ==
                                                           candidate.variant().restricted().empty())))
      return &other;
  }
  return nullptr;
}

Candidates Trials::evaluate(const std::vector<v1::Variant> &variants, unsigned loop, double seconds) {
  const Deadline deadline(seconds);
  Candidates found = evaluateAsAsked(variants, loop, seconds);
  std::vector<v1::Variant> applied;
  for (const Candidate *candidate : found)
    if (std::optional<v1::Variant> variant = asApplied(candidate->trial, context_.goals.dialect))
      applied.push_back(std::move(*variant));
  for (Candidate *candidate :
       applied.empty() ? Candidates() : evaluateAsAsked(applied, loop, deadline.left()))
    if (std::ranges::count(found, candidate) == 0)
      found.push_back(candidate);
  return found;
}

Candidates Trials::evaluateAsAsked(const std::vector<v1::Variant> &variants, unsigned loop, double seconds) {
  const Deadline deadline(seconds);
  std::vector<wire::Job> jobs;
  std::set<std::string> queued;
  for (const v1::Variant &variant : variants) {
    if (const std::string key = variant.SerializeAsString();
        byVariant_.contains(key) || !queued.insert(key).second)
      continue;
    if (const std::string refusal = context_.refusalOf(variant); !refusal.empty())
      candidateFor(variant, loop).disqualify(v1::Trial::REFUSED, refusal);
    else
      jobs.push_back(jobOf(variant, wire::Job::QUICK));
  }

  // Time is kept back to screen what gets built.
  double best = 1;
  for (const Candidate &each : candidates_)
    best = std::max(best, each.score());
  const double screening =
      std::max(usualPartOfRounds * WorkerSampler(context_, {}).traits().screeningRounds, 1.0) *
      context_.secondsPerRound(false, std::max(std::sqrt(best), best / fieldOverBest));
  const auto affordable = static_cast<std::size_t>(std::max((screeningShare * seconds / screening) - 1, 0.0));
  cutShort_ |= affordable < jobs.size();
  jobs.resize(std::min(affordable, jobs.size()));
  Candidates field;
  std::vector<std::pair<Candidate *, const Candidate *>> twins;
  std::vector<wire::Built> builds;
  if (!jobs.empty())
    builds = context_.build(jobs, (waveShare * seconds) - (screening * static_cast<double>(jobs.size() + 1)));
  for (std::size_t index = 0; index < builds.size(); ++index) {
    if (builds[index].trial().outcome() == v1::Trial::OUTCOME_UNSPECIFIED) {
      cutShort_ = true;
      continue;
    }
    Candidate &candidate = candidateFor(jobs[index].variant(), loop);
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
  for (const v1::Variant &variant : variants) {
    const auto known = byVariant_.find(variant.SerializeAsString());
    if (known != byVariant_.end())
      found.push_back(known->second);
    if (queued.erase(variant.SerializeAsString()) > 0)
      context_.goals.log(Stage::Search, "loop ", loop, ": ", nameOf(variant),
                         known == byVariant_.end() ? " is not tried: the time ran out"
                         : found.back()->measured()
                             ? absl::StrFormat(" screens at %.2fx", found.back()->score())
                             : " is dropped: " + found.back()->trial.detail());
  }
  return found;
}

/// The default would take most of a race's time, so a much faster candidate stands in for it.
/// Null if there is none, or if the field has hints for the source, whose small gains need the real default.
Candidate *Trials::referenceFor(const Candidates &field) {
  Candidate *best = nullptr;
  for (Candidate &each : candidates_)
    if (!each.byWorkload.empty() && each.score() > (best ? best->score() : referenceGain))
      best = &each;
  return std::ranges::all_of(field, [](const Candidate *each) { return isGuarded(each->variant()); })
             ? best
             : nullptr;
}

void Trials::screen(const Candidates &field, const Deadline &deadline) {
  double toBeat = 1;
  for (const Candidate &each : candidates_)
    toBeat = std::max(toBeat, each.isAdvice() ? 0 : each.score());
  WorkerSampler sampler(context_, field, referenceFor(field));
  const Racer::Screening screening = sampler.racer().screen(deadline, toBeat);
  cutShort_ |= screening.cutShort;
  for (auto standing = screening.standings.begin(); Candidate *candidate : field)
    if (const auto &[byWorkload, mean, score] = *standing++; !byWorkload.empty()) {
      candidate->byWorkload = byWorkload;
      candidate->meanSpeedup = mean;
      candidate->peak = std::ranges::max(byWorkload);
      candidate->setSpeedup(score, context_);
    }
}

void Trials::rebuildExactly(Candidates &candidates, double seconds) {
  std::vector<wire::Job> jobs;
  for (const Candidate *candidate : candidates)
    jobs.push_back(jobOf(candidate->variant(), wire::Job::EXACT));
  const Deadline deadline(seconds);
  std::vector<wire::Built> builds = context_.build(jobs, seconds);
  Candidates fit;
  for (std::size_t index = 0; index < builds.size(); ++index) {
    Candidate *candidate = candidates[index];
    const double score = candidate->score();
    if (builds[index].trial().outcome() == v1::Trial::OUTCOME_UNSPECIFIED) {
      cutShort_ = true;
      continue;
    }
    admit(*candidate, std::move(builds[index]));
    // LLVM took other factors than those asked for, so the candidate goes on under the hint that names them.
    if (const std::optional<v1::Variant> applied = asApplied(candidate->trial, context_.goals.dialect)) {
      wire::Built built = context_.build({jobOf(*applied, wire::Job::EXACT)}, deadline.left()).at(0);
      if (built.trial().outcome() == v1::Trial::OUTCOME_UNSPECIFIED) {
        cutShort_ = true;
        continue;
      }
      candidate = &candidateFor(*applied, candidate->trial.loop());
      candidate->setSpeedup(score, context_);
      admit(*candidate, std::move(built));
    }
    if (candidate->measured() && std::ranges::count(fit, candidate) == 0)
      fit.push_back(candidate);
  }
  candidates = std::move(fit);
}

Candidate &Trials::candidateFor(const v1::Variant &variant, unsigned loop) {
  Candidate *&known = byVariant_[variant.SerializeAsString()];
  if (!known) {
    known = &candidates_.emplace_back();
    *known->trial.mutable_variant() = variant;
    known->trial.set_loop(loop);
  }
  return *known;
}

} // namespace looptune
