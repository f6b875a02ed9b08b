// Compares the search's policy with another on recorded tables, or records one.
//   bench-policies compare [PARAMETER=VALUE...] TABLE...
//   bench-policies record TABLE FILE [NAME=VALUE...]
#include "client/cli/values.h"
#include "client/toolchain/driver.h"
#include "daemon/service/worker_runner.h"
#include "support/installation.h"
#include "tests/daemon/search/table_runner.h"

#include <absl/strings/str_format.h>

#include <iostream>

namespace looptune {
namespace {

void set(SearchParameters &policy, const std::string &name, double value) {
  using Policy = SearchParameters;
  using Member = std::variant<int Policy::*, std::size_t Policy::*, double Policy::*>;
  const std::map<std::string, Member> members{
      {"mostWaves", &Policy::mostWaves},           {"leastRise", &Policy::leastRise},
      {"clearGain", &Policy::clearGain},           {"runnerUp", &Policy::runnerUp},
      {"plansPerWave", &Policy::plansPerWave},     {"decisiveGain", &Policy::decisiveGain},
      {"guardAllowance", &Policy::guardAllowance}, {"closeFinalists", &Policy::closeFinalists},
      {"closeToBest", &Policy::closeToBest},       {"adviceGain", &Policy::adviceGain}};
  if (!members.contains(name))
    throw std::invalid_argument(name + " is no parameter that a table can judge");
  std::visit([&]<typename Type>(Type Policy::*member) { policy.*member = static_cast<Type>(value); },
             members.at(name));
}

void compare(const Words &arguments) {
  constexpr unsigned seeds = 10;
  SearchParameters other;
  for (const std::string &argument : arguments) {
    if (const std::size_t equals = argument.find('='); equals != std::string::npos) {
      set(other, argument.substr(0, equals), std::stod(argument.substr(equals + 1)));
      continue;
    }
    std::cout << absl::StrFormat("%-20s", std::filesystem::path(argument).stem().string());
    for (const SearchParameters &policy : {SearchParameters(), other}) {
      double reached = 0;
      double builds = 0;
      double unknown = 0;
      for (unsigned seed = 0; seed < seeds; ++seed) {
        const TableRunner::Outcome outcome = TableRunner(argument, seed).search(policy);
        reached += outcome.speedup / outcome.possible / seeds;
        builds += 1.0 * outcome.builds / seeds;
        unknown += 1.0 * outcome.unknown / seeds;
      }
      std::cout << absl::StrFormat(" | %.2f of the best in %5.1f builds, %5.1f unknown", reached, builds,
                                   unknown);
    }
    std::cout << "\n";
  }
}

void record(const Words &arguments) {
  const v1::Kernel kernel =
      CompiledFile::make(Compilation::find(arguments.at(1), {.flags = Words{"-O3", "-march=native"}})).kernel;
  v1::TuneRequest request;
  *request.add_workloads() = parseWorkloads({arguments.begin() + 2, arguments.end()}).at(0);
  WorkerRunner worker({siblingExecutable("looptune-worker")}, kernel, [] { return false; });
  wire::Function function = worker.describe().functions(0);
  for (v1::Loop &loop : *function.mutable_loops())
    loop.mutable_place()->clear_file();
  function.clear_place();
  function.clear_conditions();
  TableRunner table(worker, function, request);
  // Noise takes a search along other paths, and a wide policy covers those of narrower ones.
  for (int searches = 0; searches < 4; ++searches)
    table.search({});
  const TableRunner::Outcome outcome = table.search(
      {.mostWaves = 6, .leastRise = 1, .runnerUp = 0.6, .plansPerWave = 10, .decisiveGain = 100});
  std::cout << outcome.speedup << "x with " << nameOf(outcome.best) << "\n";
  table.save(arguments.at(0));
}

} // namespace
} // namespace looptune

int main(int argc, char **argv) try {
  const looptune::Words arguments(argv + 1, argv + argc);
  const std::map<std::string, void (*)(const looptune::Words &)> commands{{"compare", looptune::compare},
                                                                          {"record", looptune::record}};
  commands.at(arguments.at(0))({arguments.begin() + 1, arguments.end()});
  return 0;
} catch (const std::exception &error) {
  std::cerr << "bench-policies: " << error.what() << "\n";
  return 1;
}
