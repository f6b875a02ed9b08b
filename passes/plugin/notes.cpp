#include "passes/plugin/notes.h"

#include "passes/formats/evidence.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>

using namespace llvm;

namespace looptune {

void Notes::settle() {
  for (const auto &[place, reason] : spared)
    if (own.contains(place) && !reached.contains(place))
      withheld.emplace(place, reason);
}

void Notes::leaveEvidence(Module &module, bool isLink, bool linksLater) {
  constexpr const char *identKey = "llvm.ident";
  BuildEvidence evidence;
  SmallVector<MDNode *> others;
  if (NamedMDNode *idents = module.getNamedMetadata(identKey))
    for (MDNode *ident : idents->operands())
      if (!evidence.read(cast<MDString>(ident->getOperand(0))->getString()))
        others.push_back(ident);
  for (const auto &[place, digest] : std::exchange(attached, {}))
    if (reached.contains(place) || !withheld.contains(place))
      (awaiting.contains(place) ? evidence.awaiting : evidence.applied).insert(digest);
  if (!linksLater)
    evidence.applied.merge(std::exchange(evidence.awaiting, {}));
  if (!evidence.hasHints())
    return;
  for (const auto &[place, reason] : withheld)
    if (isLink)
      evidence.withheld.insert(stableDigest(place));
  NamedMDNode *idents = module.getOrInsertNamedMetadata(identKey);
  idents->clearOperands();
  for (MDNode *ident : others)
    idents->addOperand(ident);
  for (const std::string &line : evidence.lines())
    idents->addOperand(MDNode::get(module.getContext(), MDString::get(module.getContext(), line)));
}

void Notes::print(const std::string &file) {
  if (withheld.empty())
    return;
  std::string line = "looptune: note: " + (file.empty() ? "" : file + ": ") + "the hint for " +
                     withheld.begin()->first + " is not applied: " + withheld.begin()->second;
  if (withheld.size() > 1)
    line += " (and " + std::to_string(withheld.size() - 1) + " more)";
  std::ranges::replace_if(line, [](unsigned char byte) { return std::iscntrl(byte); }, '?');
  errs() << line + "; tune again\n";
  withheld.clear();
}

} // namespace looptune
