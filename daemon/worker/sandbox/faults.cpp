#include "daemon/worker/sandbox/faults.h"

#include "support/target/target.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <csetjmp>
#include <csignal>
#include <sys/time.h>
#include <unistd.h>

namespace looptune {
namespace {

sigjmp_buf escape;
volatile std::sig_atomic_t catching = 0;
Fault lastFault;
bool (*pageSupplier)(char *) = nullptr;

[[noreturn]] void abandon(const Fault &fault) {
  catching = 0;
  lastFault = fault;
  siglongjmp(escape, 1);
}

void onSignal(int number, siginfo_t *info, void *context) {
  auto *address = static_cast<char *>(info->si_addr);
  // The sandbox traps tgkill, by which abort() and raise() would signal the process itself.
  if (number == SIGSYS) {
    const auto asked = static_cast<int>(host::trappedThirdArgument(context));
    number = asked > 0 && asked <= SIGSYS ? asked : SIGSYS;
  }
  if (catching == 0) {
    // The fault is in the bench's own code. It recurs when the handler returns, and then ends the process.
    if (number != SIGALRM)
      std::signal(number, SIG_DFL);
    return;
  }
  if (number == SIGSEGV && pageSupplier && pageSupplier(address))
    return;
  abandon({number == SIGALRM ? Fault::Kind::Timeout : Fault::Kind::Signal, number, address});
}

bool installHandlers() {
  // The handlers get their own stack, since the fault may be a stack overflow.
  static std::array<char, std::size_t{1} << 18> stack;
  const stack_t alternate{.ss_sp = stack.data(), .ss_size = stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action{};
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  // The page supplier allocates memory, so a time-out must not interrupt it.
  sigaddset(&action.sa_mask, SIGALRM);
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS, SIGALRM})
    sigaction(number, &action, nullptr);
  return true;
}

void setAlarm(double seconds) {
  const auto micros = static_cast<long>(std::ceil(std::min(seconds, 1e6) * 1e6));
  const itimerval timer{.it_value = {micros / 1'000'000, micros % 1'000'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

} // namespace

std::optional<Fault> runCatchingFaults(double seconds, const std::function<void()> &body) {
  [[maybe_unused]] static const bool installed = installHandlers();
  if (sigsetjmp(escape, 1) != 0) {
    setAlarm(0);
    return lastFault;
  }
  catching = 1;
  setAlarm(std::max(seconds, 1e-3));
  try {
    body();
  } catch (...) {
    catching = 0;
    setAlarm(0);
    return Fault{.kind = Fault::Kind::Exception};
  }
  catching = 0;
  setAlarm(0);
  return std::nullopt;
}

void setPageSupplier(bool (*supply)(char *)) {
  pageSupplier = supply;
}

void timeOutClientCode() {
  abandon({Fault::Kind::Timeout});
}

void exitFromClientCode(int status) {
  if (catching == 0)
    _exit(status);
  abandon({Fault::Kind::Exit, status});
}

} // namespace looptune
