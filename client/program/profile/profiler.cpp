#include "client/program/profile/profiler.h"

#include "client/program/profile/system_calls.h"
#include "support/command_error.h"
#include "support/deadline.h"
#include "support/strings.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <memory>
#include <optional>
#include <random>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <utility>

namespace looptune {
namespace {

/// What PTRACE_O_TRACESYSGOOD gives for a stop in a system call.
constexpr int callStop = SIGTRAP | 0x80;

/// The runtimes of OpenMP and MPI, whose time is nearly all spent in waiting for others.
bool coordinates(const std::string &library) {
  return std::ranges::any_of(
      std::array{"libomp", "libgomp", "libiomp", "libmpi", "libopen-", "libpmix", "libuc", "mca_"},
      [&](const char *start) { return library.starts_with(start); });
}

bool isWait(std::string_view function) {
  return std::ranges::any_of(std::array{"pthread_cond_", "pthread_mutex_", "pthread_rwlock_", "pthread_spin_",
                                        "pthread_barrier_", "pthread_join", "sem_", "sched_yield",
                                        "nanosleep", "lll_lock", "syscall", "poll"},
                             [&](const char *part) { return function.find(part) != std::string_view::npos; });
}

/// Unwinds the stacks of one process.
class Unwinder {
public:
  Unwinder(pid_t process, const std::vector<fs::path> &binaries) : process_(process), binaries_(binaries) {}

  Stack stackOf(pid_t thread) {
    if (!session_ || !unwind(thread)) {
      readModules();
      unwind(thread);
    }
    return stack_;
  }

private:
  /// Opens a module's file as the process sees it. `root` points to the path of the process's root.
  static int openModule(Dwfl_Module *module, void **root, const char *name, Dwarf_Addr base, char **file,
                        Elf **elf) {
    const std::string path = (name[0] == '/' ? *static_cast<const std::string *>(*root) : "") + name;
    return dwfl_linux_proc_find_elf(module, root, path.c_str(), base, file, elf);
  }

  void readModules() {
    // Only unwind tables are needed, and those are in the files themselves.
    static const Dwfl_Callbacks callbacks{.find_elf = openModule,
                                          .find_debuginfo = [](auto...) { return -1; }};
    session_.reset(dwfl_begin(&callbacks));
    dwfl_linux_proc_report(session_.get(), process_);
    dwfl_report_end(session_.get(), nullptr, nullptr);
    root_ = "/proc/" + std::to_string(process_) + "/root";
    dwfl_getmodules(
        session_.get(),
        [](Dwfl_Module *, void **data, const char *, Dwarf_Addr, void *root) -> int {
          *data = root;
          return DWARF_CB_OK;
        },
        &root_, 0);
    dwfl_linux_proc_attach(session_.get(), process_, true);
    age_ = {};
    waits_.clear();
  }

  /// False if the thread is in code that was loaded since the modules were read.
  bool unwind(pid_t thread) {
    thread_ = thread;
    stack_ = {};
    inLibc_ = true;
    depth_ = 0;
    lost_ = false;
    dwfl_getthread_frames(
        session_.get(), thread,
        [](Dwfl_Frame *frame, void *self) { return static_cast<Unwinder *>(self)->add(frame); }, this);
    // Code that is generated at run time is in no module, so modules that were just read are not read again.
    return !lost_ || age_.seconds() < 0.005;
  }

  int add(Dwfl_Frame *frame) {
    constexpr int deepest = 24;
    Dwarf_Addr address = 0;
    bool running = false;
    if (!dwfl_frame_pc(frame, &address, &running))
      return DWARF_CB_ABORT;
    // A return address may belong to what follows the call.
    address -= running ? 0 : 1;
    Dwfl_Module *module = dwfl_addrmodule(session_.get(), address);
    Dwarf_Addr end = 0;
    const char *name = dwfl_module_info(module, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
    if (!name || address >= end) {
      lost_ = true;
      return DWARF_CB_ABORT;
    }
    // That instruction is so slow that nearly every sample of a spinning thread comes right after it.
    if (depth_ == 0)
      stack_.waiting =
          static_cast<std::uint16_t>(ptrace(PTRACE_PEEKTEXT, thread_, address - sizeof hostTarget.spinHint,
                                            nullptr)) == hostTarget.spinHint;
    Dwarf_Addr bias = 0;
    if (const auto found = std::ranges::find(binaries_, std::string_view(name), &fs::path::native);
        found != binaries_.end() && dwfl_module_getelf(module, &bias))
      stack_.frames.push_back(
          {static_cast<std::size_t>(found - binaries_.begin()), address - bias, depth_ == 0});
    else if (stack_.frames.empty() && inLibc_)
      noteLibrary(fs::path(name).filename(), *module, address);
    return ++depth_ < deepest ? DWARF_CB_OK : DWARF_CB_ABORT;
  }

  /// Time in the C library is that of the library which called it, if any did.
  void noteLibrary(const std::string &library, Dwfl_Module &module, Dwarf_Addr address) {
    inLibc_ = library.starts_with("libc.so") || library.starts_with("libpthread") || library.starts_with('[');
    stack_.library = library;
    const auto [known, isNew] = waits_.try_emplace(address);
    if (const char *function = isNew && inLibc_ ? dwfl_module_addrname(&module, address) : nullptr)
      known->second = isWait(function);
    stack_.waiting |= known->second || coordinates(library);
  }

  pid_t process_;
  pid_t thread_ = 0;
  std::string root_;
  const std::vector<fs::path> &binaries_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_{nullptr, dwfl_end};
  Stopwatch age_;
  Stack stack_;
  bool inLibc_ = true;
  /// By address: whether it is in a function of the C library that waits.
  std::map<Dwarf_Addr, bool> waits_;
  int depth_ = 0;
  bool lost_ = false;
};

class Thread {
public:
  explicit Thread(pid_t id)
      : process(processOf(id)), call(id), redirected(id),
        folder_("/proc/" + std::to_string(id) + "/task/" + std::to_string(id)) {}

  [[nodiscard]] bool isRunning() const {
    std::array<char, 128> bytes{};
    const int file = open((folder_ + "/stat").c_str(), O_RDONLY | O_CLOEXEC);
    const std::string_view text(bytes.data(), std::max<ssize_t>(read(file, bytes.data(), bytes.size()), 0));
    close(file);
    const std::size_t name = text.rfind(')');
    return name != std::string_view::npos && text.substr(name).starts_with(") R");
  }

  pid_t process;
  InterruptedCall call;
  RedirectedCall redirected;
  /// The stack of the thread's last sample.
  Stack stack;
  bool worked = false;
  /// The time since the thread was last resumed or seen to sleep.
  Stopwatch unsampled;
  /// While the thread has been asked to stop, this holds the seconds that its sample will represent.
  std::optional<double> pending;

private:
  std::string folder_;
};

class Profiler {
public:
  Profiler(pid_t child, const Tracing &tracing, Samples &samples)
      : child_(child), tracing_(tracing), samples_(samples) {
    threads_.try_emplace(child, child);
  }

  int run() {
    while (!tracing_.samples && !status_)
      handleEvent(0);
    // The intervals are random, or the samples might keep step with the program.
    std::minstd_rand random(child_);
    std::uniform_int_distribution<int> microseconds(150, 450);
    while (!status_) {
      std::this_thread::sleep_for(std::chrono::microseconds(microseconds(random)));
      while (!status_ && handleEvent(WNOHANG)) {
      }
      for (auto &[id, thread] : threads_) {
        const bool running = !status_ && thread.isRunning();
        if (running && thread.call.isFinishing())
          samples_.seconds[thread.stack] += thread.unsampled.seconds();
        else if (running && !thread.redirected.isUnderWay() && ptrace(PTRACE_INTERRUPT, id, 0, 0) == 0)
          thread.pending = thread.unsampled.seconds();
        thread.unsampled = {};
      }
      while (!status_ && std::ranges::any_of(threads_, [](const auto &each) {
        return each.second.pending.has_value();
      }) && handleEvent(0)) {
      }
    }
    return *status_;
  }

private:
  bool handleEvent(int options) {
    int status = 0;
    const pid_t id = waitpid(-1, &status, options | __WALL | __WNOTHREAD);
    if (id <= 0)
      return false;
    if (!WIFSTOPPED(status)) {
      threads_.erase(id);
      unwinders_.erase(id);
      if (id == child_)
        status_ = status;
      return true;
    }
    const int event = status >> 16;
    if (event == PTRACE_EVENT_EXEC) {
      // After an exec, the process has one thread, whose id is that of the process.
      std::erase_if(threads_, [&](const auto &each) { return each.second.process == id; });
      unwinders_.erase(id);
    }
    Thread &thread = threads_.try_emplace(id, id).first->second;
    if (const auto seconds = std::exchange(thread.pending, std::nullopt)) {
      thread.stack =
          unwinders_.try_emplace(thread.process, thread.process, tracing_.binaries).first->second.stackOf(id);
      samples_.seconds[thread.stack] += *seconds;
      // With no core to spare, the sampler stalls one thread of a team, and may see the others only waiting.
      if ((!thread.stack.frames.empty() || thread.stack.library.find("omp") != std::string::npos) &&
          !std::exchange(thread.worked, true))
        samples_.threads =
            std::max<unsigned>(samples_.threads, std::ranges::count_if(threads_, [&](const auto &each) {
                                 return each.second.worked && each.second.process == thread.process;
                               }));
    }
    const bool inCall = WSTOPSIG(status) == callStop;
    const int signal = event == 0 && !inCall ? WSTOPSIG(status) : 0;
    const bool stoppedByJobControl = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    if (event == PTRACE_EVENT_SECCOMP && tracing_.redirection)
      thread.redirected.enter(*tracing_.redirection);
    else if (inCall && thread.redirected.isUnderWay())
      thread.redirected.leave();
    else if (inCall)
      thread.call.proceed();
    else if (signal != 0 ? handles(id, signal) : stoppedByJobControl)
      thread.call.giveUp();
    // SIGPIPE and SIGXFSZ are caused by the call itself, so restarting it would raise them again.
    else if (signal != 0 ? signal != SIGPIPE && signal != SIGXFSZ : event == PTRACE_EVENT_STOP)
      thread.call.repair(signal != 0);
    const auto resume =
        thread.call.isFinishing() || thread.redirected.isUnderWay() ? PTRACE_SYSCALL : PTRACE_CONT;
    ptrace(stoppedByJobControl ? PTRACE_LISTEN : resume, id, 0, signal);
    thread.unsampled = {};
    return true;
  }

  pid_t child_;
  const Tracing &tracing_;
  Samples &samples_;
  std::map<pid_t, Thread> threads_;
  /// One unwinder for each process.
  std::map<pid_t, Unwinder> unwinders_;
  std::optional<int> status_;
};

} // namespace

void attachProfiler(pid_t child) {
  if (ptrace(PTRACE_SEIZE, child, 0,
             PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
                 PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL) != 0)
    throw CommandError(std::string("cannot sample the workload, since ptrace fails: ") +
                       std::strerror(errno) + "; see kernel.yama.ptrace_scope, and your container's limits");
}

int traceUntilExit(pid_t child, const Tracing &tracing, Samples &samples) {
  return Profiler(child, tracing, samples).run();
}

} // namespace looptune
