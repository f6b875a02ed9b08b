#include "daemon/worker/bench.h"

#include "daemon/worker/sandbox/sandbox.h"
#include "daemon/worker/timing/call_timer.h"
#include "daemon/worker/timing/replay.h"
#include "daemon/worker/verify/checker.h"

namespace looptune {
namespace {

class MadeUpWorkload final : public PreparedWorkload {
public:
  explicit MadeUpWorkload(const Runtime &runtime)
      : runtime_(runtime), workload_(runtime), timer_(runtime, workload_) {}

  void prepare(const wire::Prepare &request, const PreparedWorkload *like) override {
    const auto *base = dynamic_cast<const MadeUpWorkload *>(like);
    workload_.prepare(request, base ? &base->workload_ : nullptr);
    if (!workload_.trace().gaveUp)
      timer_.calibrate(base ? &base->timer_ : nullptr);
  }
  wire::Prepared report() override { return workload_.report(); }
  wire::Size findSize(unsigned loop) override { return workload_.findSize(loop); }
  wire::Checks check(const wire::Check &request, const std::vector<void *> &codes) override {
    return checkVariants(runtime_, workload_, request, codes);
  }
  void runOnce(void *code) override {
    workload_.first().restore();
    if (const std::optional<Fault> fault = runtime_.call(code, workload_.first(), callLimit()))
      throw runtime_.explain(*fault);
  }
  [[nodiscard]] double secondsPerCall() const override { return timer_.secondsPerCall(); }
  [[nodiscard]] double callLimit() const override { return workload_.callLimit(); }
  unsigned getReady(bool rotating) override { return timer_.getReady(rotating); }
  double time(void *code, std::uint64_t calls, std::optional<unsigned> placement) override {
    return placement ? timer_.repeated(code, calls, *placement) : timer_.rotating(code, calls);
  }
  double timeCold(void *code, unsigned placement) override { return timer_.cold(code, placement); }

private:
  const Runtime &runtime_;
  Workload workload_;
  CallTimer timer_;
};

class Bench {
public:
  explicit Bench(const Program &program) : objects_{{0, program.baseline}}, runtime_(program) {}

  void start() {
    runtime_.load();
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
    else if (request.has_observe())
      *reply.mutable_observations() = observe(request.observe());
    else
      *reply.mutable_times() = race(request.race());
    return reply;
  }

private:
  wire::Prepared prepare(const wire::Prepare &request) {
    prepared_.erase(request.number());
    const bool recorded = request.workload().has_recording();
    std::unique_ptr<PreparedWorkload> made;
    if (recorded)
      made = std::make_unique<Replay>(runtime_);
    else
      made = std::make_unique<MadeUpWorkload>(runtime_);
    made->prepare(request, request.has_like() && !recorded ? prepared_.at(request.like()).get() : nullptr);
    wire::Prepared report = made->report();
    report.mutable_report()->set_nanoseconds_per_call(made->secondsPerCall() * 1e9);
    prepared_[request.number()] = std::move(made);
    return report;
  }

  wire::Checks check(const wire::Check &request) {
    std::vector<void *> codes;
    for (const wire::Check::Variant &variant : request.variants())
      codes.push_back(cachedCopies(variant.number(), 0).front());
    return prepared_.at(request.workload())->check(request, codes);
  }

  wire::Observations observe(const wire::Observe &request) {
    void *code = link(request.number(), 1).front();
    const Tracer tracer(nullptr, runtime_.program(), {});
    prepared_.at(request.workload())->runOnce(code);
    wire::Observations observations;
    for (const Trace::Tally &each : tracer.result().tallies) {
      wire::Observations::Tally &tally = *observations.add_tallies();
      tally.set_loop(each.loop);
      tally.set_slot(each.slot);
      tally.set_value(each.value);
      tally.set_count(each.count);
      tally.set_varies(each.varies);
    }
    return observations;
  }

  wire::Times race(const wire::Race &request) {
    constexpr unsigned decidingCopies = 2 * Jit::codeOffsets;
    std::vector<Copies> variants;
    std::map<unsigned, unsigned> seen;
    for (const unsigned number : request.numbers())
      variants.push_back(request.deciding() ? link(number, decidingCopies)
                                            : cachedCopies(number, seen[number]++));
    return runRace(runtime_, *prepared_.at(request.workload()), request, variants);
  }

  Copies link(unsigned number, unsigned count) {
    Copies copies;
    for (unsigned copy = 0; copy < count; ++copy)
      copies.push_back(runtime_.jit().link(objects_.at(number), copy % Jit::codeOffsets));
    return copies;
  }

  /// Returns copies that are linked once and then reused. Only deciding races link fresh ones.
  const Copies &cachedCopies(unsigned number, unsigned occurrence) {
    Copies &copies = cachedCopies_[{number, occurrence}];
    if (copies.empty())
      copies = link(number, Jit::codeOffsets);
    return copies;
  }

  std::map<unsigned, std::string> objects_;
  Runtime runtime_;
  std::map<std::pair<unsigned, unsigned>, Copies> cachedCopies_;
  std::map<unsigned, std::unique_ptr<PreparedWorkload>> prepared_;
};

/// Returns how deep the loops of unknown trip count nest, from loop `id` inwards.
int nestDepth(const std::vector<wire::LoopStudy> &studies, unsigned id, int limit) {
  int deepest = 0;
  for (const unsigned child : studies[id].children())
    deepest = std::max(deepest, limit > 0 ? nestDepth(studies, child, limit - 1) : 0);
  return deepest + (studies[id].has_model() && studies[id].model().constant_trip_count() == 0 ? 1 : 0);
}

} // namespace

Program makeProgram(const Submission &submission, const Compiler &compiler, const wire::Built &baseline,
                    const wire::Built &traced, const wire::Built &data) {
  constexpr int deepestNest = 8;
  Program program{.entry = compiler.entry().getName().str(),
                  .signature = &compiler.signature(),
                  .baseline = baseline.object(),
                  .traced = traced.object(),
                  .data = data.object(),
                  .objects = {submission.kernel().objects().begin(), submission.kernel().objects().end()},
                  .probes = traced.probes(),
                  .loops = compiler.studies().size(),
                  .branchesOnData = traced.branches_on_data(),
                  .indexesByData = traced.indexes_by_data()};
  for (const Signature::Global &global : compiler.signature().globals)
    if (!submission.isLifted() && llvm::is_contained(baseline.mutable_globals(), global.symbol))
      program.globals.push_back(global);
  for (unsigned id = 0; id < program.loops; ++id)
    program.depth = std::max(program.depth, nestDepth(compiler.studies(), id, deepestNest));
  return program;
}

void loadWhatBenchesNeed() {
  prepareRaces();
  HostSymbols::loadLibraries();
  Jit::loadRuntimes();
}

Handler serveBench(const Program &program) {
  return [&program, bench = std::shared_ptr<Bench>()](const wire::Request &request) mutable {
    if (!bench) {
      auto made = std::make_shared<Bench>(program);
      made->start();
      bench = std::move(made);
    }
    return bench->handle(request);
  };
}

} // namespace looptune
