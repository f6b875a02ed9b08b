#include "daemon/worker/worker.h"

#include "daemon/worker/bench.h"
#include "daemon/worker/compile/compile_pool.h"
#include "daemon/worker/compile/target.h"
#include "daemon/worker/timing/machine_limits.h"
#include "proto/failure.h"

#include <limits>

namespace looptune {
namespace {

/// The worker limits only single compiles and calls. The daemon enforces all other time limits.
constexpr double unlimited = std::numeric_limits<double>::infinity();

} // namespace

class Worker::OpenFunction {
public:
  explicit OpenFunction(const Submission &submission)
      : submission_(submission), pool_([this](const wire::Job &job) { return compiler_->compile(job); }) {}

  wire::Study open(const wire::Open &request) {
    compiler_ = Compiler::create(submission_, request);
    const bool toRun = request.to_run();
    wire::Build build;
    build.set_seconds_each(unlimited);
    build.set_seconds_in_all(request.seconds() > 0 ? request.seconds() - age_.seconds() : unlimited);
    build.add_jobs()->set_product(wire::Job::EXACT);
    if (toRun) {
      requireRunnable(compiler_->entry(), submission_.pipeline());
      build.add_jobs()->set_product(wire::Job::TRACED);
      build.add_jobs()->set_product(wire::Job::DATA);
    }
    std::vector<wire::Built> builds = pool_.run(build);
    for (const wire::Built &built : builds)
      if (built.trial().outcome() == v1::Trial::OUTCOME_UNSPECIFIED)
        throw Failure(v1::Error::TIMED_OUT, "the budget ran out while the default was compiled");
      else if (built.trial().outcome() != v1::Trial::MEASURED)
        throw Failure(v1::Error::COMPILE_FAILED, built.trial().detail());
    if (toRun)
      program_ = makeProgram(submission_, *compiler_, builds[0], builds[1], builds[2]);

    wire::Study study;
    study.mutable_loops()->Add(compiler_->studies().begin(), compiler_->studies().end());
    *study.mutable_baseline() = keep(std::move(builds[0]));
    study.set_can_jam(unrollAndJamEnabled());
    study.set_chooses_by_data(program_.branchesOnData);
    return study;
  }

  wire::Builds build(const wire::Build &build) {
    wire::Builds builds;
    for (wire::Built &built : pool_.run(build))
      *builds.add_builds() = keep(std::move(built));
    return builds;
  }

  wire::Reply onBench(const wire::Request &request) {
    if (!bench_ || !bench_->alive()) {
      bench_ = std::make_unique<Child>(serveBench(program_));
      loaded_.clear();
      prepared_.clear();
    }
    if (request.has_prepare()) {
      preparations_[request.prepare().number()] = request;
      if (request.prepare().has_like())
        ensurePrepared(request.prepare().like());
    } else if (request.has_find_size()) {
      ensurePrepared(request.find_size().workload());
    } else if (request.has_check()) {
      ensurePrepared(request.check().workload());
      for (const wire::Check::Variant &variant : request.check().variants())
        ensureLoaded(variant.number());
    } else if (request.has_observe()) {
      ensurePrepared(request.observe().workload());
      ensureLoaded(request.observe().number());
    } else {
      ensurePrepared(request.race().workload());
      for (const unsigned number : request.race().numbers())
        ensureLoaded(number);
    }
    wire::Reply reply = ask(request);
    if (request.has_prepare())
      prepared_.insert(request.prepare().number());
    return reply;
  }

private:
  /// Keeps the object code in the worker, and puts a number that refers to it in the reply.
  wire::Built keep(wire::Built built) {
    built.set_number(objects_.size());
    objects_.push_back(std::move(*built.mutable_object()));
    built.clear_object();
    return built;
  }

  wire::Reply ask(const wire::Request &request) {
    bench_->send(request);
    wire::Reply reply = bench_->receive(Deadline(unlimited));
    if (reply.has_error())
      throw Failure(reply.error());
    return reply;
  }

  void ensureLoaded(unsigned number) {
    if (number == 0 || !loaded_.insert(number).second)
      return;
    wire::Request request;
    request.mutable_load()->set_number(number);
    request.mutable_load()->set_object(objects_.at(number));
    ask(request);
  }

  void ensurePrepared(unsigned workload) {
    if (!prepared_.contains(workload))
      onBench(wire::Request(preparations_.at(workload)));
  }

  Stopwatch age_;
  const Submission &submission_;
  std::unique_ptr<Compiler> compiler_;
  CompilePool pool_;
  Program program_;
  std::vector<std::string> objects_;
  std::map<unsigned, wire::Request> preparations_;

  std::unique_ptr<Child> bench_;
  std::set<unsigned> loaded_;
  std::set<unsigned> prepared_;
};

Worker::Worker() = default;
Worker::~Worker() = default;

wire::Reply Worker::handle(const wire::Request &request) {
  wire::Reply reply;
  if (request.has_describe()) {
    function_.reset();
    submission_ = Submission::parse(request.describe());
    *reply.mutable_description() = describe(*submission_);
  } else if (request.has_measure_limits()) {
    *reply.mutable_limits() = measureLimits(request.measure_limits().bytes());
  } else if (request.has_open() && submission_) {
    function_.reset();
    auto function = std::make_unique<OpenFunction>(*submission_);
    *reply.mutable_study() = function->open(request.open());
    function_ = std::move(function);
  } else if (!function_) {
    throw Failure(v1::Error::INTERNAL, "the worker has no open function");
  } else if (request.has_build()) {
    *reply.mutable_builds() = function_->build(request.build());
  } else {
    reply = function_->onBench(request);
  }
  return reply;
}

} // namespace looptune
