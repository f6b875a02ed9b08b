#include "passes/transform/plan/stores.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

using Form = LaneRecipe::Form;

std::int64_t sizeOf(const Instruction &access) {
  return static_cast<std::int64_t>(access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
}

/// The like accesses in the same block to all the fields of a struct that starts with this one. Empty if any
/// is missing.
template <typename Kind>
std::vector<Kind *> fieldsFrom(Kind &first, const NestModel &model, const VectorBody &body,
                               ScalarEvolution &evolution) {
  const std::int64_t size = sizeOf(first);
  const std::int64_t stride = body.recipes.at(&first).stride.constant().value_or(0);
  if (stride <= size || stride % size != 0 || stride / size > mostInterleavedFields)
    return {};
  std::vector<Kind *> fields(stride / size);
  for (Instruction &each : *first.getParent()) {
    auto *field = dyn_cast<Kind>(&each);
    if (!field || getLoadStoreType(field) != getLoadStoreType(&first) ||
        body.recipes.at(field).form != body.recipes.at(&first).form ||
        body.recipes.at(field).stride.constant() != stride ||
        field->getMetadata(LLVMContext::MD_alias_scope) != first.getMetadata(LLVMContext::MD_alias_scope) ||
        field->getMetadata(LLVMContext::MD_noalias) != first.getMetadata(LLVMContext::MD_noalias))
      continue;
    if (const auto offset = evolution.computeConstantDifference(model.accesses.at(field).address,
                                                                model.accesses.at(&first).address);
        offset && offset->ult(stride) && offset->urem(size) == 0)
      fields[offset->getZExtValue() / size] = field;
  }
  return is_contained(fields, nullptr) ? std::vector<Kind *>() : fields;
}

void interleave(const std::vector<StoreInst *> &fields, const NestModel &model, VectorBody &body) {
  StoreInst *last = *max_element(
      fields, [](const StoreInst *one, const StoreInst *other) { return one->comesBefore(other); });
  const auto passes = [&](Instruction *store, Instruction *other) {
    return is_contained(fields, store) && !is_contained(fields, other) &&
           other->getParent() == last->getParent() && store->comesBefore(other) && other->comesBefore(last);
  };
  if (any_of(model.conflicts, [&](const auto &pair) {
        return passes(pair.first, pair.second) || passes(pair.second, pair.first);
      }))
    return;
  for (const StoreInst *each : fields) {
    body.recipes[each].form = Form::Interleaved;
    body.recipes[each].time = each == last ? LaneRecipe::Time::InPlace : LaneRecipe::Time::WithAnother;
  }
  body.recipes[last].fields = fields;
}

/// By how much the scan grows in each iteration that runs the block, if it stays as it is in all others. Else
/// 0.
std::int64_t riseIn(const BasicBlock &block, const NestModel::Scan &scan, const Loop &loop,
                    const Model &function) {
  const auto *next = dyn_cast<PHINode>(scan.phi->getIncomingValueForBlock(loop.getLoopLatch()));
  if (scan.cycle.size() != 2 || !next || !is_contained(next->blocks(), &block) ||
      block.getSingleSuccessor() != next->getParent() ||
      !all_of(next->incoming_values(),
              [&](const Use &use) { return (use == scan.phi) != (next->getIncomingBlock(use) == &block); }))
    return 0;
  ScalarEvolution &evolution = function.get<ScalarEvolutionAnalysis>();
  const auto rise = evolution.computeConstantDifference(
      evolution.getSCEV(next->getIncomingValueForBlock(&block)), evolution.getSCEV(scan.phi));
  return rise && rise->isIntN(16) ? rise->getSExtValue() : 0;
}

/// What the address grows by if the phi grows by 1 and nothing wraps. 0 if anything else in the loop changes
/// it.
std::int64_t factorOf(const SCEV *phi, const SCEV *address, const Loop &loop, ScalarEvolution &evolution) {
  constexpr unsigned narrowest = 32;
  const auto varying = to_vector(make_filter_range(
      address->operands(), [&](const SCEV *each) { return !evolution.isLoopInvariant(each, &loop); }));
  if (address == phi || varying.size() != 1)
    return address == phi && evolution.getTypeSizeInBits(phi->getType()) >= narrowest ? 1 : 0;
  const auto *scale = isa<SCEVMulExpr>(address) && address->operands().size() == 2
                          ? dyn_cast<SCEVConstant>(address->operands()[0])
                          : nullptr;
  if (scale && scale->getAPInt().isIntN(8))
    return scale->getAPInt().getSExtValue() * factorOf(phi, varying[0], loop, evolution);
  return isa<SCEVAddExpr, SCEVSignExtendExpr, SCEVZeroExtendExpr>(address)
             ? factorOf(phi, varying[0], loop, evolution)
             : 0;
}

} // namespace

Condition combineStores(const Model &function, const NestModel &model, DependenceTests &tests,
                        VectorBody &body) {
  ScalarEvolution &evolution = function.get<ScalarEvolutionAnalysis>();
  Condition isValid;
  for (const auto &[instruction, access] : model.accesses) {
    if (auto *load = dyn_cast<LoadInst>(instruction); load && body.recipes[load].form == Form::Interleaved)
      for (unsigned number = 0; const LoadInst *field : fieldsFrom(*load, model, body, evolution))
        body.recipes[field].field = number++;
    auto *store = dyn_cast<StoreInst>(instruction);
    if (!store || !body.isOwn(*store) || body.lanes.irregular.contains(store->getPointerOperand()))
      continue;
    if (body.recipes[store].form == Form::LaneByLane)
      if (const std::vector<StoreInst *> fields = fieldsFrom(*store, model, body, evolution); !fields.empty())
        interleave(fields, model, body);
    for (const NestModel::Scan &scan : model.scans)
      if (body.recipes[store].form == Form::Gather && !scan.cycle.empty() &&
          riseIn(*store->getParent(), scan, *model.loop, function) *
                  factorOf(evolution.getSCEV(scan.phi), access.address, *model.loop, evolution) ==
              sizeOf(*store))
        if (const Condition fits = tests.doesNotWrap(access.address); !fits.isFalse()) {
          isValid &= fits;
          body.recipes[store].form = Form::Packed;
        }
  }
  return isValid;
}

} // namespace looptune
