// Tunes the loops of an IR file, and prints their hints. Make the file with
//   clang-22 -O3 -march=native -g -Xclang -disable-llvm-passes -emit-llvm -c dot.c
#include <fstream>
#include <iostream>
#include <looptune/client.h>
#include <sstream>

int main(int argc, char **argv) {
  const std::ifstream file(argc == 2 ? argv[1] : "");
  if (!file) {
    std::cerr << "usage: ask FILE.bc\n";
    return 2;
  }
  looptune::v1::TuneRequest request;
  request.mutable_kernel()->set_module((std::ostringstream() << file.rdbuf()).str());

  const absl::StatusOr<looptune::Client> client = looptune::Client::connect({});
  const absl::StatusOr<looptune::v1::Answer> answer =
      client.ok()
          ? client->tune(request, {.deadline = std::chrono::system_clock::now() + std::chrono::minutes(2)})
          : client.status();
  if (!answer.ok()) {
    std::cerr << answer.status().message() << "\n";
    return 1;
  }
  for (const looptune::v1::FunctionReport &function : answer->functions()) {
    if (function.has_error())
      std::cout << function.name() << ": " << function.error().message() << "\n";
    for (const looptune::v1::LoopReport &each : function.loops()) {
      const looptune::v1::Verdict &verdict = each.verdict();
      std::cout << each.loop().name() << ": "
                << (verdict.kind() == looptune::v1::Verdict::FASTER ? verdict.annotation().llvm()
                                                                    : verdict.reason())
                << "\n";
    }
  }
}
