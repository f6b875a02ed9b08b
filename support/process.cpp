#include "support/process.h"

#include "support/command_error.h"

#include <climits>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <future>
#include <poll.h>
#include <sched.h>
#include <sstream>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

namespace looptune {
namespace {

std::vector<char *> pointersTo(Words &words) {
  std::vector<char *> pointers;
  for (std::string &word : words)
    pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

[[noreturn]] void failToRun(const Launch &launch, int error) {
  throw CommandError("cannot run " + launch.command[0] +
                     (launch.directory.empty() ? "" : " in " + launch.directory.string()) + ": " +
                     std::strerror(error));
}

struct Child {
  const Launch &launch;
  std::vector<char *> arguments;
  std::vector<char *> environment;
  /// The child writes errno to this socket if it fails. With `beforeExec`, it writes 0 once it is prepared,
  /// and reads its permission to go on.
  int parent;
  int parentsEnd;
  sigset_t callersMask;
};

/// The child may share the caller's memory, so it makes system calls only.
[[noreturn]] void execute(const Child &child) {
  const Launch &launch = child.launch;
  for (int number = 1; number < NSIG; ++number)
    if (struct sigaction now{}; sigaction(number, nullptr, &now) == 0 && now.sa_handler != SIG_DFL &&
                                (now.sa_handler != SIG_IGN || launch.isolated || number == SIGPIPE))
      std::signal(number, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, launch.signalIfOrphaned);
  if (launch.group != Launch::Group::Inherited)
    std::ignore = launch.group == Launch::Group::Own ? setpgid(0, 0) : setsid();
  close(child.parentsEnd);
  int word = 0;
  bool ready = (!launch.prepare || launch.prepare()) &&
               (!launch.beforeExec ||
                (write(child.parent, &word, sizeof word) > 0 && read(child.parent, &word, 1) == 1)) &&
               (launch.directory.empty() || chdir(launch.directory.c_str()) == 0);
  for (int stream = 0; stream <= STDERR_FILENO; ++stream)
    if (const int source = launch.streams[stream]; source >= 0)
      ready = ready && dup2(source, stream) >= 0 && fcntl(stream, F_SETFD, 0) == 0;
  int parent = child.parent;
  sigset_t mask = child.callersMask;
  if (ready && launch.isolated) {
    fcntl(parent = dup2(parent, STDERR_FILENO + 1), F_SETFD, FD_CLOEXEC);
    closefrom(parent + 1);
    sigemptyset(&mask);
  }
  if (ready && sigprocmask(SIG_SETMASK, &mask, nullptr) == 0)
    execvpe(child.arguments[0], child.arguments.data(), child.environment.data());
  const int error = errno;
  std::ignore = write(parent, &error, sizeof error);
  _exit(1);
}

/// vfork copies no page tables, but it suspends the caller, who then could not run `beforeExec`.
[[gnu::noinline]] pid_t spawn(const Child &child) {
  const bool forks = child.launch.beforeExec || child.launch.prepare;
  const pid_t pid = forks ? fork() : vfork(); // NOLINT(bugprone-unsafe-functions)
  if (pid == 0)
    execute(child);
  return pid;
}

/// The errno that the child has sent, or 0.
int errorFrom(const Descriptor &child) {
  int error = 0;
  return TEMP_FAILURE_RETRY(read(child.get(), &error, sizeof error)) == sizeof error ? error : 0;
}

/// A traced child can stop before it executes, on a signal or a filtered call, and only its tracer can let it
/// go on.
void resumeUntilExec(pid_t child, const Descriptor &socket) {
  for (pollfd answer{.fd = socket.get(), .events = POLLIN}; poll(&answer, 1, 1) <= 0;) {
    siginfo_t stop{};
    waitid(P_PID, child, &stop, WSTOPPED | WNOHANG | WNOWAIT);
    const int event = stop.si_status >> CHAR_BIT;
    if (stop.si_code == CLD_TRAPPED && event == PTRACE_EVENT_EXEC)
      return;
    if (stop.si_code == CLD_TRAPPED)
      ptrace(PTRACE_CONT, child, 0, event == 0 ? stop.si_status : 0);
  }
}

} // namespace

bool canRun(const std::string &program) {
  return access(onPath(program).c_str(), X_OK) == 0;
}

unsigned usableCpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

Words ownEnvironment() {
  Words settings;
  for (char **each = environ; *each; ++each)
    settings.emplace_back(*each);
  return settings;
}

void inParallel(std::size_t count, const std::function<void(std::size_t)> &work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> helpers(std::min<std::size_t>(usableCpus(), count));
  for (std::future<void> &helper : helpers)
    helper = std::async(std::launch::async, [&] {
      for (std::size_t at = next++; at < count; at = next++)
        work(at);
    });
  for (std::future<void> &helper : helpers)
    helper.get();
}

fs::path onPath(const std::string &program) {
  const char *path = std::getenv("PATH");
  std::istringstream folders(path && program.find('/') == std::string::npos ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');)
    if (access((fs::path(folder) / program).c_str(), X_OK) == 0)
      return fs::path(folder) / program;
  return program;
}

pid_t startProcess(Launch launch) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    failToRun(launch, errno);
  const Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);
  Child child{launch, pointersTo(launch.command), pointersTo(launch.variables), theirs.get(), ours.get()};
  for (char **each = environ; launch.inheritsEnvironment && *each; ++each) {
    const std::string_view name(*each, std::strcspn(*each, "=") + 1);
    if (std::ranges::none_of(launch.variables, [&](const std::string &own) { return own.starts_with(name); }))
      child.environment.insert(child.environment.end() - 1, *each);
  }

  // No handler of the caller's may run in the child.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &child.callersMask);
  const pid_t pid = spawn(child);
  int error = errno;
  pthread_sigmask(SIG_SETMASK, &child.callersMask, nullptr);
  if (pid < 0)
    failToRun(launch, error);

  theirs = {};
  error = errorFrom(ours);
  if (launch.beforeExec && error == 0) {
    launch.beforeExec(pid);
    send(ours.get(), "", 1, MSG_NOSIGNAL);
    resumeUntilExec(pid, ours);
    error = errorFrom(ours);
  }
  if (error != 0) {
    waitFor(pid);
    failToRun(launch, error);
  }
  return pid;
}

void becomeProcess(Words command) {
  execvp(command[0].c_str(), pointersTo(command).data());
  const int error = errno;
  failToRun({command}, error);
}

int waitFor(pid_t child) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status;
}

bool survivesInFork(const std::function<void()> &step) {
  constexpr unsigned mostSeconds = 60;
  const pid_t child = fork();
  if (child == 0) {
    // A compiler's handlers would print a report of the crash, and delete its output.
    for (const int number : {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGALRM})
      std::signal(number, [](int) { _exit(1); });
    close(STDERR_FILENO);
    alarm(mostSeconds);
    step();
    _exit(0);
  }
  int status = 0;
  return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

std::string describeEnd(int status) {
  const char *name = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : nullptr;
  return name ? std::string("was ended by signal SIG") + name
              : "exited with status " + std::to_string(WEXITSTATUS(status));
}

Process Process::start(Launch launch, std::string_view input) {
  Process process;
  const Descriptor source = makeMemoryFile(input);
  process.output_ = makeMemoryFile();
  process.errors_ = makeMemoryFile();
  launch.streams = {source.get(), process.output_.get(), process.errors_.get()};
  process.pid_ = startProcess(std::move(launch));
  return process;
}

Process::Process(Process &&other) noexcept
    : pid_(std::exchange(other.pid_, 0)), output_(std::move(other.output_)),
      errors_(std::move(other.errors_)) {}

Process::~Process() {
  if (pid_ != 0 && kill(pid_, SIGKILL) == 0)
    waitFor(pid_);
}

Process::Result Process::wait() {
  const int status = waitFor(std::exchange(pid_, 0));
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), readFile(output_),
          readFile(errors_)};
}

} // namespace looptune
