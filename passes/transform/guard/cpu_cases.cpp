#include "passes/transform/guard/cpu_cases.h"

#include "passes/hint/spelling.h"
#include "passes/ir/attach.h"
#include "passes/ir/metadata.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Constants.h>

using namespace llvm;

namespace looptune {
namespace {

unsigned modelOf(const MDNode &held) {
  return mdconst::extract<ConstantInt>(held.getOperand(1))->getZExtValue();
}

/// Takes the loop's case for the model off it, and returns it. Null if there is none.
const MDNode *remove(Loop &loop, unsigned model) {
  const MDNode *id = loop.getLoopID();
  const MDNode *found = nullptr;
  SmallVector<Metadata *> rest;
  for (Metadata *property : id ? id->operands().drop_front() : ArrayRef<MDOperand>()) {
    if (propertyKey(property) == cpuCaseKey && modelOf(*cast<MDNode>(property)) == model)
      found = cast<MDNode>(property);
    else
      rest.push_back(property);
  }
  if (found)
    loop.setLoopID(makeLoopId(found->getContext(), rest));
  return found;
}

} // namespace

void addCpuCase(Loop &loop, unsigned model, const Hint &hint) {
  LLVMContext &context = loop.getHeader()->getContext();
  addProperty(
      loop,
      MDNode::get(context, {MDString::get(context, cpuCaseKey),
                            ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), model)),
                            MDString::get(context, toLlvm(hint)), findOptionMDForLoop(&loop, lockedKey)}));
}

bool hasCpuCase(const Loop &loop) {
  return findOptionMDForLoop(&loop, cpuCaseKey) != nullptr;
}

void takeCpuCase(Loop &loop) {
  const unsigned model = modelOf(*findOptionMDForLoop(&loop, cpuCaseKey));
  for (Loop *each : loop.getLoopsInPreorder())
    if (const MDNode *held = remove(*each, model)) {
      const Hint hint = parseLlvm(cast<MDString>(held->getOperand(2))->getString());
      removeProperties(*each, [](std::string_view key) { return key == lockedKey; });
      if (Metadata *tag = held->getOperand(3))
        addProperty(*each, tag);
      Settings guards = guardsOf(readSettings(hint));
      guards.cpuModel = each == &loop ? model : 0;
      guards.enclosed |= each != &loop;
      attachHint(*each, model == 0 ? hint : behindGuards(guards, hint));
    }
}

} // namespace looptune
