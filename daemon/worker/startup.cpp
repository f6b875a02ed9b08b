#include "daemon/worker/bench.h"
#include "daemon/worker/compile/julia_object.h"
#include "daemon/worker/compile/target.h"
#include "daemon/worker/sandbox/sandbox.h"
#include "daemon/worker/worker.h"
#include "proto/failure.h"
#include "support/installation.h"

#include <llvm-c/Core.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <iostream>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace looptune {

int runWorker(int argc, char **argv, const std::function<wire::Reply(const wire::Request &)> &handle) {
  if (argc == 2 && std::string_view(argv[1]) == "julia")
    return compileForJulia();
  struct stat input{};
  if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    std::cerr << "looptune-worker is started by looptuned, not by hand\n";
    return 2;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);

  // Kernels must find nothing but /dev/null behind the standard streams.
  const Channel channel(dup(STDIN_FILENO));
  const int null = open("/dev/null", O_RDWR);
  dup2(null, STDIN_FILENO);
  dup2(null, STDOUT_FILENO);
#ifndef LOOPTUNE_SANITIZED
  dup2(null, STDERR_FILENO);
#endif
  close(null);

  loadWhatBenchesNeed();
  const std::string model = cpuModel();
  const v1::Sandbox sandbox = confineWorker();
  const bool waived = argc > 1 && std::string_view(argv[1]) == "--unconfined";
  if (waived)
    waiveSandbox();

  serve(channel, [&](const wire::Request &request) {
    if (request.has_probe()) {
      wire::Reply reply;
      *reply.mutable_host()->mutable_machine() = thisMachine(model);
      *reply.mutable_host()->mutable_sandbox() = sandbox;
      reply.mutable_host()->set_version(LOOPTUNE_VERSION);
      if (Dl_info library{}; dladdr(reinterpret_cast<void *>(LLVMGetVersion), &library) != 0)
        reply.mutable_host()->set_llvm_library(library.dli_fname);
      return reply;
    }
    if (!waived && !sandbox.problem().empty())
      throw Failure(v1::Error::INTERNAL, sandbox.problem());
    return handle(request);
  });
}

} // namespace looptune
