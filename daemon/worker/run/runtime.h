#pragma once

#include "daemon/worker/run/guard.h"
#include "daemon/worker/run/jit.h"
#include "daemon/worker/run/tracer.h"
#include "proto/failure.h"

namespace looptune {

/// A program, linked into this process and ready to be called.
class Runtime {
public:
  /// Opens what files it needs, but runs nothing of the program's.
  explicit Runtime(const Program &program);
  /// Runs the constructors. Throws Failure.
  void start();

  [[nodiscard]] const Program &program() const { return program_; }
  [[nodiscard]] Jit &jit() { return jit_; }
  [[nodiscard]] void *baseline() const { return baseline_; }
  [[nodiscard]] void *traced() const { return traced_; }
  [[nodiscard]] Caller *caller() const { return caller_; }

  [[nodiscard]] std::unique_ptr<Input> makeInput(std::shared_ptr<Recipe> recipe, Variation variation) const;
  std::optional<Fault> call(void *code, const Input &input, double seconds, std::uint64_t times = 1) const;
  std::optional<Fault> trace(Input &input, double seconds, Trace &trace,
                             const std::vector<unsigned> &watched = {}) const;

  /// The fault in words that continue "the function ...".
  [[nodiscard]] Failure explain(const Fault &fault, const Input *input = nullptr) const;

private:
  const Program &program_;
  HostSymbols host_;
  Jit jit_;
  Caller *caller_ = nullptr;
  void *baseline_ = nullptr;
  void *traced_ = nullptr;
  std::vector<GlobalImage> globals_;
};

} // namespace looptune
