#include "daemon/worker/compile/julia_object.h"

#include "daemon/worker/compile/compiler.h"
#include "passes/extract/replay.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"
#include "support/llvm_release.h"

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include <iostream>

namespace looptune {
namespace {

using Json = nlohmann::json;

Json compile(const Json &request) {
  v1::Kernel kernel;
  for (const Json &nest : request.at("nests"))
    kernel.add_nests()->set_module(nest.get<std::string>());
  if (kernel.nests().empty())
    throw std::runtime_error("there is no nest to compile");
  const std::unique_ptr<Submission> submission = Submission::parse(kernel);
  wire::Open open;
  open.set_linkage_name(replayerSymbol);
  const std::unique_ptr<Compiler> compiler = Compiler::create(*submission, open);
  const std::map<LoopKey, unsigned> ids = idsByKey(submission->loopsOf(compiler->entry()));

  v1::Variant variant;
  Json clauses = Json::array();
  for (const Json &each : request.at("hints")) {
    const std::string text = each.at("text");
    const Hint hint = text.empty() ? Hint() : parseHint(text);
    const std::optional<Settings> settings = exactSettings(hint);
    if (!settings)
      throw std::runtime_error("no clauses spell the hint " + text);
    if (settings->ivdep && !request.at("ivdep"))
      throw std::runtime_error("a hint takes iterations to be independent, and its classes lack ivdep");
    clauses.push_back(toClauses(*settings));
    if (hint.empty())
      continue;
    const auto id = ids.find(firstMark + each.at("mark").get<LoopKey>());
    if (id == ids.end())
      throw std::runtime_error("there is no loop for the hint " + text);
    if (settings->jam > 0 && variant.llvm_options().empty())
      variant.add_llvm_options(std::string("-") + release::jamOption);
    v1::LoopHint &added = *variant.add_hints();
    added.set_loop(id->second);
    *added.mutable_hint() = encode(hint);
  }

  const wire::Built built = compiler->compileAlone(variant);
  if (built.trial().outcome() != v1::Trial::MEASURED)
    throw std::runtime_error(built.trial().detail());
  if (!built.reordered_loops().empty() && !request.at("reassoc"))
    throw std::runtime_error("a hint reorders floating point, and its classes lack reassoc");
  return {{"object", absl::Base64Escape(built.object())}, {"clauses", clauses}};
}

} // namespace

int compileForJulia() try {
  std::cout << compile(Json::parse(std::cin)) << "\n";
  return 0;
} catch (const std::exception &error) {
  std::cout << Json{{"error", asText(error.what())}} << "\n";
  return 1;
}

} // namespace looptune
