#include "tests/daemon/search/table_runner.h"

#include "daemon/search/search.h"
#include "proto/failure.h"
#include "support/files.h"

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <google/protobuf/text_format.h>
#include <nlohmann/json.hpp>

namespace looptune {
namespace {

template <typename Message>
Message parsed(const std::string &text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message))
    throw Failure(v1::Error::INTERNAL, "the table is of another version of the worker; record it again");
  return message;
}

std::string keyOf(const wire::Job &job) {
  return absl::StrCat(wire::Job::Product_Name(job.product()), job.with_copies() ? " with copies " : " ",
                      nameOf(job.variant()), job.variant().hints_size() == 1 ? " on " : "",
                      job.variant().hints_size() == 1 ? absl::StrCat(job.variant().hints(0).loop()) : "");
}

std::string keyOf(const wire::Job &job, const v1::Variant &schedule) {
  return absl::StrCat(keyOf(job), " + ", keyOf(jobOf(schedule, wire::Job::QUICK)).substr(sizeof "QUICK"));
}

} // namespace

TableRunner::TableRunner(const std::filesystem::path &table, unsigned seed)
    : table_(nlohmann::json::parse(readFile(table))), random_(seed) {}

TableRunner::TableRunner(Runner &real, const wire::Function &function, const v1::TuneRequest &request)
    : table_{{"function", function.ShortDebugString()}, {"request", request.ShortDebugString()}},
      real_(&real), random_(std::random_device()()) {}

void TableRunner::save(const std::filesystem::path &table) const {
  writeFile(table, nlohmann::json(table_).dump(0) + "\n");
}

TableRunner::Outcome TableRunner::search(const SearchParameters &policy) {
  const auto function = parsed<wire::Function>(table_.at("function"));
  Goals goals(parsed<v1::TuneRequest>(table_.at("request")));
  goals.policy = policy;
  const Deadline never(1e4);
  outcome_ = {};
  TuningContext context = TuningContext::open(*this, function, goals, never);
  context.prepare(never.left());
  context.survey();
  Trials trials(context, {});
  const Nominees nominees =
      nominate(context, trials, {function.selected().begin(), function.selected().end()}, 0);
  for (const Candidates &list : {nominees.finalists, nominees.guarded})
    for (const Candidate *each : list)
      if (const double speedup = speedupOf(each->built.number()); speedup > outcome_.speedup) {
        outcome_.best = each->variant();
        outcome_.speedup = speedup;
      }
  for (const auto &[key, value] : table_)
    if (key.starts_with("QUICK ") && !absl::StrContains(key, "restrict"))
      if (const auto built = parsed<wire::Built>(value);
          built.trial().outcome() == v1::Trial::MEASURED && built.reordered_loops().empty())
        outcome_.possible =
            std::max(outcome_.possible, std::stod(table_.at("speed-up " + built.trial().code_hash())));
  return outcome_;
}

template <typename Reply, typename Request>
Reply TableRunner::answer(const std::string &key, Reply (Runner::*ask)(const Request &),
                          const Request &request) {
  if (real_)
    table_[key] = (real_->*ask)(request).ShortDebugString();
  return parsed<Reply>(table_.at(key));
}

wire::Study TableRunner::open(const wire::Open &request) {
  wire::Study study = answer("study", &Runner::open, request);
  hashes_ = {{0, study.baseline().trial().code_hash()}};
  table_["speed-up " + hashes_[0]] = "1";
  return study;
}

wire::Prepared TableRunner::prepare(const wire::Prepare &request) {
  return answer("workload", &Runner::prepare, request);
}

wire::Observations TableRunner::observe(const wire::Observe &request) {
  return answer("observations", &Runner::observe, request);
}

wire::Size TableRunner::findSize(const wire::FindSize & /*request*/) {
  throw Failure(v1::Error::INTERNAL, "a table has one size");
}

wire::Checks TableRunner::check(const wire::Check & /*request*/) {
  throw Failure(v1::Error::INTERNAL, "a table has no code to check");
}

void TableRunner::record(const wire::Job &job, wire::Built built) {
  for (int index = 0; index < built.estimates_size(); ++index) {
    built.mutable_estimates(index)->clear_lines();
    table_[keyOf(job, job.schedules(index))] = built.estimates(index).ShortDebugString();
  }
  if (job.product() == wire::Job::PLANS)
    return;
  if (const std::string key = "speed-up " + built.trial().code_hash();
      job.product() == wire::Job::QUICK && built.trial().outcome() == v1::Trial::MEASURED &&
      !table_.contains(key)) {
    const auto request = parsed<wire::Race>(absl::StrCat("numbers: [0, ", built.number(), "] rounds: 32"));
    table_[key] = absl::StrFormat("%.3f", medianSpeedup(ratiosOf(real_->race(request), 1)));
  }
  built.clear_number();
  built.mutable_trial()->clear_variant();
  for (v1::Effect &effect : *built.mutable_trial()->mutable_effects())
    effect.clear_obstacles();
  table_[keyOf(job)] = built.ShortDebugString();
}

wire::Built TableRunner::replay(const wire::Job &job) {
  const auto lookUp = [&](const std::string &key, const char *otherwise) -> std::string {
    outcome_.unknown += table_.contains(key) ? 0 : 1;
    return table_.contains(key) ? table_.at(key) : otherwise;
  };
  wire::Built built;
  for (const v1::Variant &schedule : job.schedules())
    *built.add_estimates() = parsed<wire::Estimate>(lookUp(keyOf(job, schedule), "refusal: 'unknown'"));
  if (job.product() == wire::Job::PLANS)
    return built;
  ++outcome_.builds;
  return parsed<wire::Built>(lookUp(keyOf(job), "trial { outcome: REFUSED }"));
}

wire::Builds TableRunner::build(const wire::Build &request) {
  const wire::Builds real = real_ ? real_->build(request) : wire::Builds();
  wire::Builds builds;
  for (int index = 0; index < request.jobs_size(); ++index) {
    if (real_)
      record(request.jobs(index), real.builds(index));
    wire::Built &built = *builds.add_builds() = replay(request.jobs(index));
    built.set_number(real_ ? real.builds(index).number() : hashes_.size());
    hashes_.emplace(built.number(), built.trial().code_hash());
  }
  return builds;
}

double TableRunner::speedupOf(unsigned number) const {
  return std::stod(table_.at("speed-up " + hashes_.at(number)));
}

wire::Times TableRunner::race(const wire::Race &request) {
  auto times = parsed<wire::Times>("data_placements: 1 cores: 1");
  times.set_rounds_per_block(request.rounds());
  std::lognormal_distribution<double> noise(0, 0.03);
  for (const unsigned number : request.numbers()) {
    wire::Times::Arm &arm = *times.add_arms();
    for (unsigned round = 0; round < request.rounds(); ++round)
      arm.add_nanoseconds_per_call(noise(random_) / speedupOf(number));
  }
  return times;
}

} // namespace looptune
