// usage: bench-answer-batch ID
// Stands in for the nodes of a waiting batch whose functions are alike and have a line each. It tunes the
// first, and gives every other one that answer under its own name.
#include "client/cluster/planning.h"
#include "client/display/status.h"

#include <iostream>

namespace looptune {
namespace {

batch::Result tuneFirst(const batch::Plan &plan) {
  const Client client = valueOf(Client::connect({}));
  v1::TuneRequest request = requestFor(plan, compile(plan, plan.sources(0), {}));
  request.add_only_functions(plan.parts(0).items(0).linkage_name());
  batch::Result result;
  do
    *result.mutable_answer() = valueOf(client.tune(request));
  while (!result.answer().functions(0).settled());
  *result.mutable_node()->mutable_machine() = client.daemon().machine();
  *result.add_stored() = valueOf(client.lookUp(result.answer().functions(0).key()));
  return result;
}

void answer(const Batch &batch) {
  const batch::Plan plan = batch.plan();
  batch::Result result = tuneFirst(plan);
  v1::FunctionReport &function = *result.mutable_answer()->mutable_functions(0);
  std::map<unsigned, unsigned> lines;
  unsigned number = 0;
  for (const batch::Item &item : plan.parts(0).items()) {
    function.set_name(item.name());
    function.set_linkage_name(item.linkage_name());
    v1::Loop &loop = *function.mutable_loops(0)->mutable_loop();
    loop.set_name(item.linkage_name() + ":0");
    loop.mutable_place()->set_line(++lines[item.source()]);
    result.mutable_stored(0)->set_fingerprint(item.linkage_name());
    batch.saveResult(0, number++, result);
  }
}

} // namespace
} // namespace looptune

int main(int argc, char **argv) try {
  looptune::answer(looptune::Batch::withId(argc == 2 ? argv[1] : ""));
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
