#include "daemon/worker/compile/guard_studies.h"

#include "daemon/worker/compile/compiler.h"
#include "daemon/worker/compile/reason_codec.h"
#include "daemon/worker/compile/target.h"
#include "passes/exactness/hint_safety.h"
#include "passes/extract/trace.h"
#include "passes/ir/hide.h"
#include "passes/source/source_names.h"
#include "passes/summary/loop_model.h"
#include "passes/transform/region/canonical.h"
#include "support/target/target.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <llvm/Analysis/LoopInfo.h>

using namespace llvm;

namespace looptune {
namespace {

unsigned slotOf(Invariant invariant) {
  return wire::Observations::FIRST_INVARIANT + static_cast<unsigned>(invariant.role) +
         (invariant.rank * Invariant::roleNames.size());
}

void tally(IRBuilder<> &ir, unsigned loop, unsigned slot, Value *value) {
  callHook(ir, trace_symbols::tally,
           {ir.getInt32(loop), ir.getInt32(slot),
            ir.CreateIntCast(value, ir.getInt64Ty(), !value->getType()->isIntegerTy(1))});
}

/// As in "`out` overlaps neither `in` nor `*settings`".
std::string describeApart(const MemoryPairs &pairs, SourceNames &names) {
  const auto nameOf = [&](const Memory &memory) {
    const std::string name = memory.pointer ? names.find(*memory.pointer) : "errno";
    return name.empty() ? "a temporary array" : absl::StrCat(memory.reloaded ? "`*" : "`", name, "`");
  };
  std::map<std::string, std::set<std::string>> apart;
  for (const auto &[stored, other] : pairs)
    if (!other.pointer || !isConstantData(*other.pointer))
      apart[nameOf(stored)].insert((nameOf(other) == nameOf(stored) ? "another part of " : "") +
                                   nameOf(other));
  std::vector<std::string> parts;
  for (const auto &[stored, others] : apart) {
    const std::string head = absl::StrJoin(others.begin(), std::prev(others.end()), ", ");
    parts.push_back(absl::StrCat(stored,
                                 others.size() == 1   ? " does not overlap "
                                 : others.size() == 2 ? " overlaps neither " + head + " nor "
                                                      : " overlaps none of " + head + " and ",
                                 *others.rbegin()));
  }
  return absl::StrJoin(parts, ", ");
}

/// Empty if there is no obstacle to the step.
std::string describeObstacle(const NestOffer &offer, Step::Kind kind, SourceNames &names) {
  const Obstacle obstacle = offer.obstacleTo(kind);
  const auto nameOf = [&](Value *array) { return array ? names.find(*array) : ""; };
  const std::string stored = obstacle ? nameOf(obstacle->arrays.first) : "";
  const std::string other = obstacle ? nameOf(obstacle->arrays.second) : "";
  if (stored.empty() || other.empty())
    return textOf(obstacle);
  return absl::StrCat(textOf(obstacle), " in `", stored,
                      stored == other ? "`" : "`, through `" + other + "`");
}

} // namespace

void studyGuards(Loop &loop, FunctionAnalysisManager &analyses, SourceNames &names, wire::LoopStudy &study) {
  const GuardOffer offer = examineGuards(loop, analyses);
  wire::GuardStudy &guards = *study.mutable_guards();
  v1::LoopModel &model = *study.mutable_model();
  model.set_guard_obstacle(asText(textOf(offer.obstacle)));
  guards.set_no_overlap(asText(describeApart(offer.apart, names)));
  if (guards.no_overlap().empty() && (offer.loadsEarly || !offer.apart.empty()))
    guards.set_no_overlap("its pointers and bounds can be read before it");
  if (!guards.no_overlap().empty())
    model.add_guards("that " + guards.no_overlap());
  for (const auto &[invariant, value] : offer.invariants) {
    wire::GuardStudy::Invariant &each = *guards.add_invariants();
    each.set_role(static_cast<unsigned>(invariant.role));
    each.set_rank(invariant.rank);
    each.set_name(asText(names.of(*value)));
    each.set_slot(slotOf(invariant));
    model.add_guards(absl::StrCat("the value of `", each.name(), "` (",
                                  std::string(Invariant::roleNames.at(each.role())), each.rank(), ")"));
  }
  const Step::Kind lanes = loop.isInnermost() ? &Settings::searchWidth : &Settings::outerWidth;
  model.set_may_be_lanes(offer.nest.allows(lanes));
  model.set_may_be_jammed(offer.nest.allows(&Settings::outerJam));
  model.set_may_be_split(offer.nest.allows(&Settings::split));
  model.set_nest_obstacle(asText(describeObstacle(offer.nest, lanes, names)));
  if (const Obstacle obstacle = offer.obstacle ? offer.obstacle : offer.nest.obstacleTo(lanes);
      obstacle && !loop.isInnermost() && *obstacle->cause->remedy != 0) {
    v1::Reason &reason = *model.add_reasons() = encodeReason({*obstacle});
    reason.set_text("its iterations cannot run side by side, since " +
                    (offer.obstacle ? model.guard_obstacle() : model.nest_obstacle()));
  }
  model.set_may_be_interchanged(offer.nest.allows(&Settings::interchange));
  model.set_may_be_tiled(offer.nest.allows(&Settings::tile));
  model.set_order_obstacle(asText(describeObstacle(offer.nest, &Settings::interchange, names)));
  model.set_may_be_rescheduled(offer.nest.mayBeRescheduled);
  for (const auto &[kind, obstacle] : offer.nest.steps)
    if (!obstacle)
      model.add_nest_hints(std::string(kind->clause));
  guards.set_has_checks(offer.hasChecks);
  if (offer.hasChecks)
    model.add_guards("that its checks of indices cannot fail");
  guards.set_calls_known_function(offer.inlines);
  if (offer.inlines)
    model.add_guards("nothing, to have the functions that it calls inlined");
  guards.set_callee(asText(offer.callee));
  if (!offer.callee.empty())
    model.add_guards("that its calls through a pointer go to " + asText(sourceName(offer.callee)));
  guards.set_needs_copy(!offer.obstacle && (offer.gainsByCopy || needsCopyForVectors(loop)));
  guards.set_countable(offer.countable);
  guards.set_calls_sqrt(offer.callsSqrt);
  if (offer.callsSqrt)
    model.add_guards("for negative square roots, so that errno is set after the loop");
  guards.set_calls_libm(offer.callsLibm);
  if (offer.callsLibm)
    model.add_guards("that libm is glibc's and rounds to nearest, so that vectors can give its results");
  guards.set_has_extremes(offer.hasExtremes);
  if (offer.hasExtremes)
    model.add_guards("for NaNs, so that a maximum or minimum may be found in any order");
  for (const CpuLevel &level : reverse(hostTarget.levels))
    if (is_contained(offer.cpuLevels, level.number) && machineHas(level.features)) {
      guards.add_cpu_levels(level.number);
      model.add_guards(std::string("that the CPU has ") + level.cpu);
    }
}

void addSurvey(Module &module, const Pipeline &pipeline, const std::map<LoopKey, unsigned> &ids) {
  pipeline.runPasses(module, passesBeforeModel, [&](FunctionAnalysisManager &analyses) {
    std::vector<std::pair<BasicBlock *, unsigned>> headers;
    for (Function &function : module)
      forEachKeyedLoop(function, [&](Loop &loop, LoopKey key) {
        if (ids.contains(key))
          headers.emplace_back(loop.getHeader(), ids.at(key));
      });
    for (const auto &[header, id] : headers)
      surveyInvariants(*analyses.getResult<LoopAnalysis>(*header->getParent()).getLoopFor(header), analyses,
                       [&](IRBuilder<> &ir, Invariant invariant, Value *value) {
                         tally(ir, id, slotOf(invariant), value);
                       });
  });
}

void GuardOutcomes::carryOut(Function &entry, FunctionAnalysisManager &analyses, GuardHooks hooks,
                             wire::Built &built) {
  const auto idOf = [&](const Loop &loop) {
    const auto found = ids_.find(keyOf(loop).value_or(noKey));
    return found == ids_.end() ? UINT32_MAX : found->second;
  };
  hooks.onOutcome = [&](Loop &loop, const Obstacle &refusal) {
    // A callee that was inlined keeps its own definition, whose guards say nothing of the entry's.
    if (const Function &owner = *loop.getHeader()->getParent();
        &owner != &entry && owner.use_empty() && !owner.hasFnAttribute(copyAttribute))
      return;
    const LoopKey key = keyOf(loop).value_or(noKey);
    if (refusal && job_.in_words())
      built.add_trace(asText(
          absl::StrCat("loop ", idOf(loop), " is refused [", refusal->cause->code, "]: ", refusal->text())));
    refusal ? void(refusals_.insert_or_assign(key, *refusal)) : void(guarded_.insert(key));
  };
  if (job_.in_words())
    hooks.onPlan = [&](const std::string &line) { built.add_trace(asText(line)); };
  if (job_.with_copies())
    hooks.onCopy = [&](Function &copy) {
      prepareNests(copy, analyses);
      for (Loop *loop : fullestFirst(analyses.getResult<LoopAnalysis>(copy)))
        if (const unsigned id = idOf(*loop);
            id != UINT32_MAX && (!built.copies().contains(id) || built.copies().at(id).model().innermost()))
          (*built.mutable_copies())[id] = studyCopy(*loop, analyses);
    };
  if (job_.product() == wire::Job::COUNTING) {
    hooks.beforeTests = [&](IRBuilder<> &ir, const Loop &loop) {
      tally(ir, idOf(loop), wire::Observations::ENTERED, ir.getInt64(0));
    };
    hooks.lastTest = [&](IRBuilder<> &ir, const Loop &loop) {
      tally(ir, idOf(loop), wire::Observations::HELD, ir.getInt64(0));
      return ir.getTrue();
    };
  } else if (job_.product() == wire::Job::FAILING) {
    // Empty assembly hides that the result is false, so LLVM keeps the tests and the copy.
    hooks.lastTest = [](IRBuilder<> &ir, const Loop &) {
      return ir.CreateIsNotNull(hide(ir, ir.getInt32(0), true));
    };
  }
  carryOutGuards(*entry.getParent(), analyses, hooks);
}

Obstacle GuardOutcomes::refusalOf(LoopKey key) const {
  if (guarded_.contains(key))
    return {};
  return refusals_.contains(key) ? refusals_.at(key) : cause::loopIsGone;
}

} // namespace looptune
