// A table holds what a real worker answered to one function's searches, and how fast each variant's code
// really was. Any policy can then search it, with no compiler and no clock.
#pragma once

#include "daemon/session/context.h"

#include <filesystem>
#include <random>

namespace looptune {

class TableRunner : public Runner {
public:
  struct Outcome {
    /// The nominee that is really the fastest, and its speed-up.
    v1::Variant best;
    double speedup = 1;
    /// The fastest in the whole table, among those that this search could have nominated.
    double possible = 1;
    int builds = 0;
    /// Variants and schedules that the table lacks, and that therefore counted as refused.
    int unknown = 0;
  };

  /// The seed is that of the noise which is added to the times.
  TableRunner(const std::filesystem::path &table, unsigned seed);
  /// Starts an empty table, which each search then adds to.
  TableRunner(Runner &real, const wire::Function &function, const v1::TuneRequest &request);

  Outcome search(const SearchParameters &policy);
  void save(const std::filesystem::path &table) const;

  wire::Study open(const wire::Open &request) override;
  wire::Builds build(const wire::Build &request) override;
  wire::Prepared prepare(const wire::Prepare &request) override;
  wire::Size findSize(const wire::FindSize &request) override;
  wire::Checks check(const wire::Check &request) override;
  wire::Observations observe(const wire::Observe &request) override;
  wire::Times race(const wire::Race &request) override;

private:
  /// Records the real worker's answer, if there is one, and gives the table's.
  template <typename Reply, typename Request>
  Reply answer(const std::string &key, Reply (Runner::*ask)(const Request &), const Request &request);
  void record(const wire::Job &job, wire::Built built);
  wire::Built replay(const wire::Job &job);
  [[nodiscard]] double speedupOf(unsigned number) const;

  /// Each value is a message in Protobuf's text format, or a speed-up.
  std::map<std::string, std::string> table_;
  Runner *real_ = nullptr;
  std::mt19937 random_;
  /// The hashes of the builds' code, by number.
  std::map<unsigned, std::string> hashes_;
  Outcome outcome_;
};

} // namespace looptune
