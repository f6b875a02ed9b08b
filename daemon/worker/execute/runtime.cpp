#include "daemon/worker/execute/runtime.h"

#include "daemon/worker/execute/heap.h"
#include "daemon/worker/execute/limits.h"
#include "daemon/worker/execute/rust_runtime.h"
#include "passes/source/symbols/symbol_name.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <cerrno>
#include <csignal>
#include <cstring>

namespace looptune {

void Runtime::start() {
  constexpr double constructorSeconds = 5;
  caller_ = reinterpret_cast<Caller *>(jit_.lookup(callerSymbol));
  baseline_ = jit_.link(program_.baseline, 0);
  traced_ = jit_.link(program_.traced, 0);
  for (void (*constructor)() : jit_.constructors())
    if (const auto fault = runCatchingFaults(constructorSeconds, constructor)) {
      const Failure failure = explain(*fault);
      throw Failure(failure.code(), absl::StrCat("a constructor of a global ", failure.what()));
    }
  for (const Signature::Global &global : program_.globals) {
    // The user's objects may have put a constant in memory that cannot be written.
    if (host_.isLibraryData(global) || (global.constant && !host_.isMadeUp(global)))
      continue;
    auto *address = static_cast<char *>(jit_.lookup(global.symbol));
    const std::uint64_t size = host_.isMadeUp(global) ? HostSymbols::sizeOf(global) : global.size;
    globals_.push_back({global.name, global.shape, address, std::string(address, size)});
  }
}

std::unique_ptr<Input> Runtime::makeInput(std::shared_ptr<Recipe> recipe, Variation variation) const {
  auto input = std::make_unique<Input>(std::move(recipe), std::move(variation));
  input->allocate(*program_.signature->frame, *program_.signature->result, globals_);
  return input;
}

std::optional<Fault> Runtime::call(void *code, const Input &input, double seconds,
                                   std::uint64_t times) const {
  char *frame = input.frame();
  resetDeterministicLibc();
  useLimits(input.recipe());
  heap::reset(true);
  return runCatchingFaults(seconds, [&] {
    errno = 0;
    caller_(code, &frame, 1, times, input.result());
    lastErrno_ = errno;
  });
}

std::optional<Fault> Runtime::trace(Input &input, double seconds, Trace &trace, const wire::Prepare &request,
                                    Scrutiny *scrutiny) const {
  const Tracer tracer(&input, program_, request, scrutiny);
  const std::optional<Fault> fault = call(traced_, input, seconds);
  trace = tracer.result();
  trace.gaveUp = request.most_accesses() > 0 && fault && fault->kind == Fault::Kind::Timeout;
  return fault;
}

bool Runtime::isPanic(const Fault &fault) const {
  return isRustPanic(host_.missingAt(fault.address));
}

Failure Runtime::explain(const Fault &fault, const Input *input) const {
  if (fault.kind == Fault::Kind::Timeout)
    return {v1::Error::TIMED_OUT, "did not return within its time limit"};
  if (fault.kind == Fault::Kind::Exit)
    return {v1::Error::EXITED, absl::StrCat("called exit(", fault.code, ") instead of returning")};
  if (fault.kind == Fault::Kind::Exception)
    return {v1::Error::CRASHED, "threw an exception"};
  const std::string symbol(host_.missingAt(fault.address));
  if (isPanic(fault))
    return {v1::Error::CRASHED, "panicked, in `" + readableSymbol(symbol) + "`"};
  if (!symbol.empty())
    return {v1::Error::MISSING_SYMBOL,
            absl::StrCat("needs `", readableSymbol(symbol),
                         "`, which the file does not define; supply it with --link FILE (a source file, an "
                         "object or a static library)"),
            readableSymbol(symbol)};
  const Buffer *buffer = fault.code == SIGSEGV ? arena::find(fault.address) : nullptr;
  if (buffer && buffer->mappingFailed)
    return {v1::Error::NO_VALID_INPUT,
            absl::StrCat("touches more separate pages of `", buffer->name(),
                         "` than can be mapped: the limit is ", Input::mostMappings,
                         ", or less under vm.max_map_count or `ulimit -v`")};
  if (input && !input->pageError().empty())
    return {v1::Error::BAD_REQUEST, input->pageError()};
  if (input && input->bytes() >= Input::byteLimit) {
    const auto largest =
        std::ranges::max_element(input->buffers(), {}, [](const Buffer &each) { return each.pages.size(); });
    return {v1::Error::NO_VALID_INPUT, absl::StrCat("touched more than ", Input::byteLimit >> 20,
                                                    " MiB, most of it through `", largest->name(), "`")};
  }
  std::string message =
      absl::StrCat("crashed with signal SIG", sigabbrev_np(fault.code), " (", sigdescr_np(fault.code), ")");
  if (buffer)
    absl::StrAppend(&message, " at byte ", fault.address - buffer->base, " of `", buffer->name(), "`");
  else if (fault.code == SIGSEGV)
    absl::StrAppendFormat(&message, " at address %#x", reinterpret_cast<std::uintptr_t>(fault.address));
  return {v1::Error::CRASHED, message};
}

} // namespace looptune
