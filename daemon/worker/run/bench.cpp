#include "daemon/worker/run/bench.h"

#include "daemon/worker/run/checker.h"
#include "daemon/worker/run/race.h"
#include "daemon/worker/run/replay.h"
#include "daemon/worker/run/sampler.h"
#include "daemon/worker/sandbox.h"

namespace looptune {
namespace {

class MadeUpWorkload final : public PreparedWorkload {
public:
  MadeUpWorkload(const Runtime &runtime, const wire::Prepare &request, const MadeUpWorkload *like)
      : runtime_(runtime), workload_(runtime, request, like ? &like->workload_ : nullptr),
        sampler_(runtime, workload_) {}

  wire::Prepared report() override { return workload_.report(); }
  wire::Size findSize(unsigned loop) override { return workload_.findSize(loop); }
  wire::Checks check(const wire::Check &request, const std::vector<void *> &codes) override {
    return checkVariants(runtime_, workload_, request, codes);
  }
  [[nodiscard]] double secondsPerCall() const override { return sampler_.secondsPerCall(); }
  [[nodiscard]] double callLimit() const override { return workload_.callLimit(); }
  unsigned getReady(bool rotating) override { return sampler_.getReady(rotating); }
  double time(void *code, std::uint64_t calls, std::optional<unsigned> placement) override {
    return placement ? sampler_.repeated(code, calls, *placement) : sampler_.rotating(code, calls);
  }

private:
  const Runtime &runtime_;
  Workload workload_;
  Sampler sampler_;
};

class Bench {
public:
  explicit Bench(const Program &program) : runtime_(program) {
    objects_[0] = program.baseline;
    loadWhatBenchesNeed();
    confineBench();
    runtime_.start();
  }

  wire::Reply handle(const wire::Request &request) {
    wire::Reply reply;
    if (request.has_load())
      objects_[request.load().number()] = request.load().object();
    else if (request.has_prepare())
      *reply.mutable_prepared() = prepare(request.prepare());
    else if (request.has_find_size())
      *reply.mutable_size() =
          prepared_.at(request.find_size().workload())->findSize(request.find_size().loop());
    else if (request.has_check())
      *reply.mutable_checks() = check(request.check());
    else
      *reply.mutable_times() = race(request.race());
    return reply;
  }

private:
  wire::Prepared prepare(const wire::Prepare &request) {
    prepared_.erase(request.number());
    std::unique_ptr<PreparedWorkload> made;
    if (request.workload().has_recording())
      made = std::make_unique<Replay>(runtime_, request);
    else
      made = std::make_unique<MadeUpWorkload>(
          runtime_, request,
          request.has_like() ? dynamic_cast<MadeUpWorkload *>(prepared_.at(request.like()).get()) : nullptr);
    wire::Prepared report = made->report();
    report.mutable_report()->set_nanoseconds_per_call(made->secondsPerCall() * 1e9);
    prepared_[request.number()] = std::move(made);
    return report;
  }

  wire::Checks check(const wire::Check &request) {
    std::vector<void *> codes;
    for (const wire::Check::Subject &subject : request.subjects())
      codes.push_back(standing(subject.number(), 0).front());
    return prepared_.at(request.workload())->check(request, codes);
  }

  wire::Times race(const wire::Race &request) {
    constexpr unsigned decidingCopies = 2 * Jit::codeOffsets;
    std::vector<Copies> entrants;
    std::map<unsigned, unsigned> seen;
    for (const unsigned number : request.numbers())
      entrants.push_back(request.deciding() ? link(number, decidingCopies)
                                            : standing(number, seen[number]++));
    return runRace(runtime_, *prepared_.at(request.workload()), request, entrants);
  }

  Copies link(unsigned number, unsigned count) {
    Copies copies;
    for (unsigned copy = 0; copy < count; ++copy)
      copies.push_back(runtime_.jit().link(objects_.at(number), copy % Jit::codeOffsets));
    return copies;
  }

  /// Copies that serve every race but the deciding ones.
  const Copies &standing(unsigned number, unsigned occurrence) {
    Copies &copies = standing_[{number, occurrence}];
    if (copies.empty())
      copies = link(number, Jit::codeOffsets);
    return copies;
  }

  std::map<unsigned, std::string> objects_;
  Runtime runtime_;
  std::map<std::pair<unsigned, unsigned>, Copies> standing_;
  std::map<unsigned, std::unique_ptr<PreparedWorkload>> prepared_;
};

} // namespace

void loadWhatBenchesNeed() {
  prepareRaces();
  HostSymbols::loadLibraries();
  Jit::loadRuntimes();
}

Handler serveBench(const Program &program) {
  return [&program, bench = std::shared_ptr<Bench>()](const wire::Request &request) mutable {
    if (!bench)
      bench = std::make_shared<Bench>(program);
    return bench->handle(request);
  };
}

} // namespace looptune
