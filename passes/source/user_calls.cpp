#include "passes/source/user_calls.h"

#include "passes/ir/catalog.h"
#include "passes/ir/rust.h"
#include "passes/source/source_names.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstrTypes.h>

#include <set>

using namespace llvm;

namespace looptune {
namespace {

bool isOfLibrary(const Function &function) {
  if (!function.getSubprogram())
    return false;
  if (isOfRustLibrary(*function.getSubprogram()))
    return true;
  const std::string file = std::filesystem::path(pathOf(*function.getSubprogram())).lexically_normal();
  // An instantiation for a lambda is internal, but so is a C library that the user compiles from its header.
  return StringRef(file).contains("/include/c++/") ||
         (function.hasLinkOnceODRLinkage() &&
          (file.starts_with("/usr/include/") || file.starts_with("/usr/local/include/")));
}

std::string withoutTemplateArguments(const std::string &name) {
  std::string plain;
  int depth = 0;
  for (const char letter : name.substr(0, name.rfind("::operator"))) {
    depth += letter == '<' ? 1 : 0;
    if (depth == 0)
      plain += letter;
    depth -= letter == '>' && depth > 0 ? 1 : 0;
  }
  return plain;
}

/// rustc may have inlined the function that the user's line names.
std::string calleeAt(const DILocation &place, const Function &called) {
  if (!isOfRustLibrary(*called.getSubprogram()))
    return withoutTemplateArguments(sourceName(called.getName().str()));
  const DISubprogram *named = called.getSubprogram();
  for (const DILocation *at = &place; at != usersLocation(&place); at = at->getInlinedAt())
    named = at->getScope()->getSubprogram();
  return named->getName().split('<').first.str();
}

} // namespace

std::vector<UserCall> userCallsOf(const Function &function, function_ref<bool(const Function &)> counts) {
  std::set<UserCall> calls;
  SetVector<const Function *> reached;
  if (isOfLibrary(function))
    reached.insert(&function);
  for (std::size_t next = 0; next < reached.size(); ++next)
    for (const User *user : reached[next]->users()) {
      const auto *call = dyn_cast<CallBase>(user);
      if (!call || (counts && !counts(*call->getFunction())))
        continue;
      if (isOfLibrary(*call->getFunction()))
        reached.insert(call->getFunction());
      else if (const DILocation *place = usersLocation(call->getDebugLoc()); place && place->getLine() > 0)
        calls.insert({pathOf(*place->getScope()), place->getLine(), place->getColumn(),
                      sourceName(call->getFunction()->getName().str()),
                      calleeAt(*call->getDebugLoc(), *reached[next])});
    }
  return {calls.begin(), calls.end()};
}

} // namespace looptune
