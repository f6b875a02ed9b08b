// looptune-worker does all that parses a client's IR or runs its code. The daemon starts it with a socket as
// its standard input, and kills it when it is done with it.
#include "daemon/worker/worker.h"

int main(int argc, char **argv) {
  looptune::Worker worker;
  return looptune::runWorker(argc, argv, [&](const auto &request) { return worker.handle(request); });
}
