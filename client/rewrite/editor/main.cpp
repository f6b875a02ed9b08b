// looptune-edit: finds loops with clang's parser and returns byte edits, or annotates IR. It writes no file.
#include "client/rewrite/editor/editor.h"

#include <iostream>

int main() try {
  using namespace looptune::edit;
  const auto request = nlohmann::json::parse(std::cin).get<Request>();
  if (!request.ir.empty()) {
    std::cout << annotateIr(request.ir, request.wishes);
    return 0;
  }
  const auto loops = findLoops(request);
  if (!loops)
    return 1;
  std::vector<Outcome> outcomes;
  outcomes.reserve(loops->size());
  for (std::size_t index = 0; index < loops->size(); ++index)
    outcomes.push_back(plan(request.wishes[index], (*loops)[index], request.replaceOwn));
  std::cout << nlohmann::json(outcomes);
  return 0;
} catch (const std::exception &error) {
  std::cerr << "looptune-edit: " << error.what() << "\n";
  return 1;
}
