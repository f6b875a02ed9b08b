#include "daemon/worker/compile/compiler.h"
#include "daemon/worker/compile/guard_studies.h"
#include "daemon/worker/compile/reason_codec.h"
#include "passes/calls/calls.h"
#include "passes/exactness/float_flags.h"
#include "passes/exactness/folding.h"
#include "passes/exactness/hint_safety.h"
#include "passes/extract/lift.h"
#include "passes/hint/candidates.h"
#include "passes/model/siblings.h"
#include "passes/source/source_names.h"
#include "passes/summary/loop_model.h"
#include "passes/transform/flags/quiet.h"
#include "passes/transform/schedule/schedule.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace looptune {
namespace {

void addAll(google::protobuf::RepeatedPtrField<std::string> &to, const std::vector<std::string> &from) {
  for (const std::string &each : from)
    to.Add(asText(each));
}

/// Converts an enumerator. The Protobuf enums have the model's order, after a leading "unspecified".
template <typename Message, typename Model>
Message counterpart(Model value) {
  return static_cast<Message>(static_cast<int>(value) + 1);
}

void encodeMemory(const MemoryModel &memory, v1::LoopModel &out) {
  for (const Slice &slice : memory.slices) {
    v1::LoopModel::Slice &each = *out.add_slices();
    each.set_name(asText(slice.name));
    each.set_stored(slice.stored);
    each.set_loaded(slice.loaded);
    each.set_pattern(counterpart<v1::LoopModel::Slice::Pattern>(slice.pattern));
    each.set_stride(asText(slice.stride));
    each.set_element_bytes(slice.elementBytes);
    each.set_conditional(slice.conditional);
    each.set_consecutive(slice.consecutive);
  }
  for (const Dependence &dependence : memory.dependences) {
    if (dependence.withConstant)
      continue;
    v1::LoopModel::Dependence &each = *out.add_dependences();
    each.set_stored(asText(dependence.stored));
    each.set_other(asText(dependence.other));
    if (dependence.distance)
      each.set_distance(*dependence.distance);
  }
  out.set_ivdep_refusal(asText(memory.ivdepRefusal));
  out.set_ivdep_promise(asText(memory.ivdepPromise));
}

v1::LoopModel encodeModel(const LoopModel &model, ArrayRef<Signature::Passing> arguments, bool lifted) {
  v1::LoopModel out;
  out.set_counter(asText(model.counter));
  out.set_trip_count(asText(model.tripCount));
  out.set_constant_trip_count(model.constantTripCount);
  out.set_innermost(model.innermost);
  addAll(*out.mutable_inputs(), model.inputs);
  addAll(*out.mutable_outputs(), model.outputs);
  encodeMemory(model.memory, out);
  for (const Recurrence &recurrence : model.recurrences) {
    v1::LoopModel::Recurrence &each = *out.add_recurrences();
    each.set_name(asText(recurrence.name));
    each.set_kind(counterpart<v1::LoopModel::Recurrence::Kind>(recurrence.kind));
    each.set_operation(asText(recurrence.operation));
    each.set_floating_point(recurrence.floatingPoint);
    each.set_masked(recurrence.masked);
    each.set_interleaved(recurrence.interleaved);
  }
  out.set_early_exits(model.earlyExits);
  addAll(*out.mutable_calls(), model.calls);
  out.set_reorders(asText(model.reorders));
  out.set_reassoc_permitted_by(model.reassocPermittedBy);

  // A lifted nest lacks the source's parameters. The client tries `restrict` on those in the whole program.
  if (lifted &&
      any_of(model.memory.dependences, [](const Dependence &pair) { return pair.stored != pair.other; }))
    out.add_restrict_candidates(storedArrays);
  // `restrict` on either pointer separates a pair. Prefer the stored one, which separates it from all others.
  for (const Dependence &pair : model.memory.dependences)
    for (const std::string &name : {pair.stored, pair.other}) {
      if (pair.stored == pair.other ||
          none_of(arguments, [&](const auto &each) { return each.pointer == name; }))
        continue;
      if (!is_contained(out.restrict_candidates(), name))
        out.add_restrict_candidates(asText(name));
      break;
    }
  return out;
}

wire::Cost encodeCost(const CostEstimate &cost) {
  wire::Cost out;
  out.set_instructions(cost.instructions);
  out.set_narrowest_bits(cost.narrowestBits);
  out.set_widest_bits(cost.widestBits);
  out.set_register_bits(cost.registerBits);
  out.set_registers(cost.registers);
  out.set_carried_bits(cost.carriedBits);
  out.set_maskable(cost.maskable);
  out.mutable_at_width()->Add(cost.atWidth.begin(), cost.atWidth.end());
  return out;
}

/// A pragma applies to every copy of its loop, so the least safe copy decides.
void mergeSafety(const v1::LoopModel &copy, v1::LoopModel &first) {
  if (first.ivdep_refusal().empty())
    first.set_ivdep_refusal(copy.ivdep_refusal());
  if (!StringRef(first.ivdep_promise()).contains(copy.ivdep_promise()))
    first.set_ivdep_promise(first.ivdep_promise() + (first.ivdep_promise().empty() ? "" : ", and ") +
                            copy.ivdep_promise());
  if (!copy.reorders().empty() && (first.reorders().empty() || copy.reassoc_permitted_by().empty())) {
    first.set_reorders(copy.reorders());
    first.set_reassoc_permitted_by(copy.reassoc_permitted_by());
  }
}

/// Finds the loops whose early unrolling could change rounding, given the kernel's own callers or any caller.
std::set<LoopKey> loopsNearFolding(Module &module, bool anyCaller) {
  EarlyFolding folding(module, anyCaller);
  std::set<LoopKey> keys;
  for (Function &function : module) {
    std::set<LoopKey> own;
    forEachKeyedLoop(function, [&](Loop &, LoopKey key) { own.insert(key); });
    if (!own.empty() && folding.dependsOn(function))
      keys.merge(own);
  }
  return keys;
}

bool computesInUnusedLanesOnceOptimised(const Module &simplified, const Pipeline &pipeline) {
  if (none_of(simplified, [](const Function &each) { return any_of(instructions(each), mayRaiseFlag); }))
    return false;
  const Remarks unwanted(simplified.getContext());
  const std::unique_ptr<Module> module = CloneModule(simplified);
  pipeline.optimize(*module, {});
  return any_of(*module, computesInUnusedLanes);
}

/// Notes the loops that follow this one, that it calls, and that it holds.
void addNeighbours(Loop &loop, unsigned id, bool withGuards, FunctionAnalysisManager &analyses,
                   function_ref<std::optional<unsigned>(const Loop *)> idOf, wire::LoopStudy &study) {
  const std::vector<Loop *> siblings = siblingsFrom(
      loop, withGuards ? mostSiblings : 1, analyses.getResult<LoopAnalysis>(*loop.getHeader()->getParent()));
  for (const Loop *next : drop_begin(siblings))
    study.add_followers(idOf(next).value_or(id));
  for (BasicBlock *block :
       study.guards().calls_known_function() ? loop.getBlocks() : ArrayRef<BasicBlock *>())
    for (Instruction &call : make_filter_range(*block, callsKnownFunction))
      for (const Loop *called : analyses.getResult<LoopAnalysis>(*cast<CallBase>(call).getCalledFunction()))
        if (const auto calledId = idOf(called))
          study.add_called(*calledId);
  for (const Loop *inner : loop)
    if (const auto innerId = idOf(inner);
        innerId && innerId != id && !is_contained(study.children(), *innerId))
      study.add_children(*innerId);
}

} // namespace

std::vector<Loop *> fullestFirst(const LoopInfo &loops) {
  std::multimap<std::size_t, Loop *, std::greater<>> bySize;
  for (Loop *loop : loops.getLoopsInPreorder())
    bySize.emplace(fullnessOf(*loop), loop);
  std::vector<Loop *> sorted;
  append_range(sorted, make_second_range(bySize));
  return sorted;
}

wire::LoopStudy studyCopy(Loop &loop, FunctionAnalysisManager &analyses) {
  Shapes shapes;
  SourceNames names(shapes);
  const LoopModel model(loop, {}, analyses, names);
  wire::LoopStudy study;
  *study.mutable_model() = encodeModel(model, {}, false);
  *study.mutable_cost() = encodeCost(model.cost);
  return study;
}

void LoopStudies::analyse(const Module &kernel, StringRef entry, const std::vector<ReachedLoop> &loops,
                          const Pipeline &pipeline, const Signature &signature, Shapes &shapes) {
  bool withGuards = true;
  studies.resize(loops.size());
  simplified = CloneModule(kernel);
  std::map<LoopKey, unsigned> ids = idsByKey(loops);
  const auto idOf = [&](const Loop *loop) {
    const auto key = loop ? keyOf(*loop) : std::nullopt;
    return key && ids.contains(*key) ? std::optional(ids[*key]) : std::nullopt;
  };

  const auto study = [&](Loop &loop, unsigned id, FunctionAnalysisManager &analyses, SourceNames &names) {
    const LoopSite &site = *loops[id].site;
    const LoopModel model(loop, site.written, analyses, names);
    const bool lifted =
        site.key >= firstMark && loop.getHeader()->getParent()->getName().starts_with(bodyPrefix);
    floatOrders.emplace(site.key, FloatOrder(loop));
    if (loop.getHeader()->getParent()->getName() == entry)
      studies[id].set_in_entry(true);
    if (isRiskyToUnrollEarly(loop))
      nearFolding.insert(site.key);
    if (model.closed)
      replacements[site.key] = "a constant";
    if (studies[id].has_model()) {
      mergeSafety(encodeModel(model, signature.arguments, lifted), *studies[id].mutable_model());
      return;
    }
    *studies[id].mutable_model() = encodeModel(model, signature.arguments, lifted);
    *studies[id].mutable_cost() = encodeCost(model.cost);
    *studies[id].mutable_work() = encodeWork(IterationWork(loop, analyses));
    for (const Reason &reason : reasonsIn(loop, model, analyses, names))
      *studies[id].mutable_model()->add_reasons() = encodeReason(reason);
    studies[id].set_count_varies(model.countVaries);
    studies[id].set_count_is_named(model.countIsNamed);
    if (withGuards)
      studyGuards(loop, analyses, names, studies[id]);
    addNeighbours(loop, id, withGuards, analyses, idOf, studies[id]);
  };
  const auto studyAll = [&](Module &module) {
    std::set<LoopKey> seen;
    pipeline.runPasses(module, passesBeforeModel, [&](FunctionAnalysisManager &analyses) {
      SourceNames names(shapes);
      for (Function &function : module) {
        if (function.isDeclaration())
          continue;
        for (Loop *loop : fullestFirst(analyses.getResult<LoopAnalysis>(function)))
          if (const auto id = idOf(loop); id && !surviving.contains(loops[*id].site->key)) {
            study(*loop, *id, analyses, names);
            seen.insert(loops[*id].site->key);
          }
      }
    });
    return seen;
  };

  Remarks remarks(kernel.getContext());
  pipeline.simplify(*simplified);
  surviving = studyAll(*CloneModule(*simplified));
  stripNonLineTableDebugInfo(*simplified);

  for (const auto &[key, effect] : remarks.effects)
    if (effect.fullyUnrolled)
      unrolledEarly.insert(key);
  // Any pragma would change which iterations have such lanes.
  if (computesInUnusedLanesOnceOptimised(*simplified, pipeline))
    for (wire::LoopStudy &each : studies)
      if (each.model().innermost() && each.model().guard_obstacle().empty())
        each.mutable_guards()->set_needs_copy(true);
  if (!std::ranges::includes(surviving, unrolledEarly)) {
    const std::unique_ptr<Module> rolled = CloneModule(kernel);
    pipeline.simplify(*rolled, false);
    // Guards come after the first unroller.
    withGuards = false;
    for (const LoopKey key : studyAll(*rolled))
      studies[ids[key]].set_unrolled_early(true);
  }
  const std::unique_ptr<Module> promoted = CloneModule(kernel);
  pipeline.runPasses(*promoted, "function(sroa,inject-tli-mappings)");
  nearFolding.merge(loopsNearFolding(*promoted, false));
  for (const LoopKey key : loopsNearFolding(*promoted, true))
    if (ids.contains(key) && studies[ids[key]].has_model())
      studies[ids[key]].mutable_model()->set_folds_with_constants(true);
  for (const auto &[key, id] : ids) {
    const std::string &idiom = remarks.effects[key].idiom;
    if (!studies[id].has_model())
      replacements[key] = idiom.empty() ? "a formula, or nothing" : "a call of " + idiom;
  }
}

} // namespace looptune
