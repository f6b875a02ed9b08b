#include "passes/transform/guard/cases.h"

#include "passes/hint/shape_plan.h"
#include "passes/hint/spelling.h"
#include "passes/ir/attach.h"
#include "passes/ir/metadata.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Constants.h>

using namespace llvm;

namespace looptune {
namespace {

/// The cases of one set have the same number: twice their model, plus 1 for a shape's plan.
unsigned setOf(const MDNode &held) {
  return mdconst::extract<ConstantInt>(held.getOperand(1))->getZExtValue();
}

std::optional<unsigned> setOfFirstCase(const Loop &loop) {
  const MDNode *first = findOptionMDForLoop(&loop, caseKey);
  return first ? std::optional(setOf(*first)) : std::nullopt;
}

ArrayRef<MDOperand> propertiesOf(const Loop &loop) {
  return loop.getLoopID() ? loop.getLoopID()->operands().drop_front() : ArrayRef<MDOperand>();
}

/// Takes the loop's case of the set off it, and returns it. Null if there is none.
const MDNode *remove(Loop &loop, unsigned set) {
  const MDNode *found = nullptr;
  SmallVector<Metadata *> rest;
  for (Metadata *property : propertiesOf(loop)) {
    if (propertyKey(property) == caseKey && setOf(*cast<MDNode>(property)) == set)
      found = cast<MDNode>(property);
    else
      rest.push_back(property);
  }
  if (found)
    loop.setLoopID(makeLoopId(found->getContext(), rest));
  return found;
}

void add(Loop &loop, unsigned set, const Hint &hint) {
  LLVMContext &context = loop.getHeader()->getContext();
  addProperty(
      loop,
      MDNode::get(context, {MDString::get(context, caseKey),
                            ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), set)),
                            MDString::get(context, toLlvm(hint)), findOptionMDForLoop(&loop, lockedKey)}));
}

} // namespace

void addCases(Loop &loop, unsigned model, const Hint &hint) {
  const Plans plans = Plans::in(hint);
  if (!plans.forShape.empty())
    add(loop, (2 * model) + 1, plans.forShape);
  if (plans.forShape.empty() || !plans.general.empty())
    add(loop, 2 * model, plans.general);
}

bool hasCase(const Loop &loop) {
  return findOptionMDForLoop(&loop, caseKey) != nullptr;
}

std::set<unsigned> modelsOfCases(const Loop &loop) {
  std::set<unsigned> models;
  for (const Metadata *property : propertiesOf(loop))
    if (propertyKey(property) == caseKey)
      models.insert(setOf(*cast<MDNode>(property)) / 2);
  return models;
}

void takeCase(Loop &loop) {
  const unsigned set = setOfFirstCase(loop).value_or(0);
  // Set 0 acts on the original, so it must be a loop's last. A later case would take away the tag by which
  // its hint is checked.
  const auto mustWait = [&](const Loop &each) { return set == 0 && setOfFirstCase(each).value_or(0) != 0; };
  for (Loop *each : loop.getLoopsInPreorder())
    if (const MDNode *held = mustWait(*each) ? nullptr : remove(*each, set)) {
      const Hint hint = parseLlvm(cast<MDString>(held->getOperand(2))->getString());
      removeProperties(*each, [](std::string_view key) { return key == lockedKey; });
      if (Metadata *tag = held->getOperand(3))
        addProperty(*each, tag);
      Settings guards = guardsOf(readSettings(hint));
      guards.cpuModel = each == &loop ? set / 2 : 0;
      guards.enclosed |= each != &loop;
      attachHint(*each, set == 0 ? hint : behindGuards(guards, hint));
    }
}

} // namespace looptune
