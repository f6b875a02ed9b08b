#pragma once

#include "daemon/worker/bench.h"
#include "daemon/worker/execute/workload.h"
#include "tests/support/kernels.h"

namespace looptune {

/// The function `f` of a source, compiled in this process.
struct Compiled {
  explicit Compiled(const std::string &source, const Words &flags = {}, const std::string &file = "kernel.c")
      : submission(Submission::parse(kernelOf(source, flags, file))),
        compiler(Compiler::create(*submission, opening(isFortran(submission->module()) ? "f_" : "f"))) {}

  static wire::Open opening(const std::string &function) {
    wire::Open request;
    request.set_linkage_name(function);
    return request;
  }

  [[nodiscard]] wire::Built build(wire::Job::Product product, const v1::Variant &variant = {}) const {
    wire::Job job;
    job.set_product(product);
    *job.mutable_variant() = variant;
    return compiler->compile(job);
  }

  std::unique_ptr<Submission> submission;
  std::unique_ptr<Compiler> compiler;
};

/// And linked, with a workload.
struct Opened : Compiled {
  explicit Opened(const std::string &source, const std::map<std::string, std::string> &arguments = {},
                  const Words &flags = {}, const std::string &file = "kernel.c")
      : Compiled(source, flags, file), program(makeProgram(*submission, *compiler, build(wire::Job::EXACT),
                                                           build(wire::Job::TRACED), build(wire::Job::DATA))),
        runtime(program) {
    runtime.load();
    runtime.start();
    wire::Prepare request;
    request.set_seconds(10);
    request.add_dependences_in(0);
    for (const auto &[name, value] : arguments) {
      v1::Argument &argument = *request.mutable_workload()->add_arguments();
      argument.set_name(name);
      argument.set_constant(value);
    }
    workload = std::make_unique<Workload>(runtime);
    workload->prepare(request, nullptr);
  }

  Program program;
  Runtime runtime;
  std::unique_ptr<Workload> workload;
};

} // namespace looptune
