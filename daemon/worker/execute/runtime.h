#pragma once

#include "daemon/worker/execute/jit.h"
#include "daemon/worker/execute/tracer.h"
#include "daemon/worker/sandbox/faults.h"
#include "looptune/worker/worker.pb.h"
#include "proto/failure.h"

namespace looptune {

/// A program, linked into this process and ready to be called.
class Runtime {
public:
  explicit Runtime(const Program &program) : program_(program), host_(program) {}
  /// Must be called first. Opens any files that the program needs, but runs none of its code. Throws Failure.
  void load() { jit_.load(program_, host_); }
  /// Links the default code and runs the program's global constructors. Throws Failure.
  void start();

  [[nodiscard]] const Program &program() const { return program_; }
  [[nodiscard]] Jit &jit() { return jit_; }
  [[nodiscard]] void *baseline() const { return baseline_; }
  [[nodiscard]] void *traced() const { return traced_; }
  [[nodiscard]] Caller *caller() const { return caller_; }

  [[nodiscard]] std::unique_ptr<Input> makeInput(std::shared_ptr<Recipe> recipe, Variation variation) const;
  std::optional<Fault> call(void *code, const Input &input, double seconds, std::uint64_t times = 1) const;
  /// What the last call that returned left in errno, which was 0 before it.
  [[nodiscard]] int lastErrno() const { return lastErrno_; }
  /// The request says where to look for dependences.
  std::optional<Fault> trace(Input &input, double seconds, Trace &trace, const wire::Prepare &request = {},
                             Scrutiny *scrutiny = nullptr) const;

  [[nodiscard]] bool isPanic(const Fault &fault) const;
  /// Describes the fault in words that continue "the function ...".
  [[nodiscard]] Failure explain(const Fault &fault, const Input *input = nullptr) const;

private:
  const Program &program_;
  HostSymbols host_;
  Jit jit_;
  Caller *caller_ = nullptr;
  void *baseline_ = nullptr;
  void *traced_ = nullptr;
  std::vector<GlobalImage> globals_;
  mutable int lastErrno_ = 0;
};

} // namespace looptune
