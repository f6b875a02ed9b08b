// Whole searches in which every variant is the default code, linked at other places. Prints each verdict.
//   bench-false-wins GAIN FILE [NAME=VALUE...]
// With a GAIN above 1, the measured times of one variant are divided by it: a known gain in real noise.
#include "client/cli/values.h"
#include "client/toolchain/driver.h"
#include "daemon/service/worker_runner.h"
#include "daemon/verdicts/tuning.h"
#include "support/installation.h"

#include <iostream>
#include <set>

namespace looptune {
namespace {

class PlaceboRunner : public WorkerRunner {
public:
  PlaceboRunner(const v1::Kernel &kernel, double gain)
      : WorkerRunner({siblingExecutable("looptune-worker")}, kernel, [] { return false; }), gain_(gain) {}

  wire::Builds build(const wire::Build &request) override {
    wire::Build unhinted = request;
    for (wire::Job &job : *unhinted.mutable_jobs())
      job.clear_variant();
    wire::Builds builds = WorkerRunner::build(unhinted);
    for (int index = 0; index < builds.builds_size(); ++index) {
      // A hash of its own turns de-duplication off.
      const std::string name = request.jobs(index).variant().DebugString();
      builds.mutable_builds(index)->mutable_trial()->set_code_hash(name);
      if (plantedName_.empty())
        plantedName_ = name;
      if (name == plantedName_)
        planted_.insert(builds.builds(index).number());
    }
    return builds;
  }

  wire::Times race(const wire::Race &request) override {
    wire::Times times = WorkerRunner::race(request);
    for (int arm = 0; arm < times.arms_size(); ++arm)
      for (double &nanoseconds : *times.mutable_arms(arm)->mutable_nanoseconds_per_call())
        nanoseconds /= planted_.contains(request.numbers(arm)) ? gain_ : 1;
    return times;
  }

private:
  double gain_;
  std::string plantedName_;
  std::set<unsigned> planted_;
};

const char *search(const Words &arguments) {
  const v1::Kernel kernel = CompiledFile::make(Compilation::find(arguments.at(1), {.flags = Words()})).kernel;
  v1::TuneRequest request;
  *request.add_workloads() = parseWorkloads({arguments.begin() + 2, arguments.end()}).at(0);
  PlaceboRunner runner(kernel, std::stod(arguments.at(0)));
  v1::FunctionReport report;
  tuneFunction(
      runner, runner.describe().functions(0), Goals(request), Deadline(10), [](const char *, double) {},
      report);
  if (std::ranges::any_of(report.loops(),
                          [](const auto &each) { return each.verdict().kind() == v1::Verdict::FASTER; }))
    return "faster";
  return report.settled() ? "default" : "unsettled";
}

} // namespace
} // namespace looptune

int main(int argc, char **argv) try {
  std::cout << looptune::search({argv + 1, argv + argc}) << "\n";
  return 0;
} catch (const std::exception &error) {
  std::cerr << "bench-false-wins: " << error.what() << "\n";
  return 1;
}
