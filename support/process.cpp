#include "support/process.h"

#include "support/command_error.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <future>
#include <sched.h>
#include <sstream>
#include <sys/prctl.h>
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
  /// The child reads its permission to go on from this socket, and writes errno to it if it fails.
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
  char go = 0;
  bool ready = (!launch.beforeExec || read(child.parent, &go, 1) == 1) &&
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
  const pid_t pid = child.launch.beforeExec ? fork() : vfork(); // NOLINT(bugprone-unsafe-functions)
  if (pid == 0)
    execute(child);
  return pid;
}

} // namespace

bool canRun(const std::string &program) {
  return access(onPath(program).c_str(), X_OK) == 0;
}

unsigned usableCpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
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
  if (launch.beforeExec) {
    launch.beforeExec(pid);
    // A traced child can stop on a signal before it executes, and only the caller can let it go on.
    const timeval patience{.tv_sec = 1};
    setsockopt(ours.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    send(ours.get(), "", 1, MSG_NOSIGNAL);
  }
  if (TEMP_FAILURE_RETRY(read(ours.get(), &error, sizeof error)) == sizeof error) {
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
