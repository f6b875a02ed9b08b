// looptune-worker: all that parses a client's IR or runs its code. The daemon starts it with a socket as its
// standard input, and kills it when it is done with it.
#include "daemon/worker/child.h"
#include "daemon/worker/worker.h"

#include <csignal>
#include <fcntl.h>
#include <iostream>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

int main() {
  struct stat input{};
  if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    std::cerr << "looptune-worker is started by looptuned, not by hand\n";
    return 2;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  constexpr rlim_t memoryLimit = rlim_t{4} << 30;
  const rlimit memory{memoryLimit, memoryLimit};
  const rlimit noCore{0, 0};
  setrlimit(RLIMIT_DATA, &memory);
  setrlimit(RLIMIT_CORE, &noCore);

  // Kernels must find nothing but /dev/null behind the standard streams.
  const looptune::Channel channel(dup(STDIN_FILENO));
  const int null = open("/dev/null", O_RDWR);
  dup2(null, STDIN_FILENO);
  dup2(null, STDOUT_FILENO);
  close(null);

  looptune::Worker worker;
  looptune::serve(channel, [&](const looptune::wire::Request &request) { return worker.handle(request); });
}
