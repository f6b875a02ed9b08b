#include "daemon/worker/compile/compiler.h"

#include "daemon/worker/compile/fact_codec.h"
#include "daemon/worker/compile/guard_studies.h"
#include "daemon/worker/compile/instrumented.h"
#include "daemon/worker/compile/reason_codec.h"
#include "daemon/worker/compile/target.h"
#include "passes/exactness/alias_tags.h"
#include "passes/exactness/hidden_errno.h"
#include "passes/exactness/hint_safety.h"
#include "passes/exactness/open_choices.h"
#include "passes/extract/globals.h"
#include "passes/extract/kernel.h"
#include "passes/extract/lift.h"
#include "passes/extract/replay.h"
#include "passes/extract/shorten.h"
#include "passes/hint/settings.h"
#include "passes/ir/attach.h"
#include "passes/ir/identity.h"
#include "passes/ir/metadata.h"
#include "passes/model/data_flow.h"
#include "passes/transform/flags/quiet.h"
#include "passes/transform/restrict.h"
#include "proto/failure.h"
#include "proto/hint_codec.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace looptune {
namespace {

std::uint64_t textBytes(const std::string &bytes) {
  std::uint64_t total = 0;
  const auto file = cantFail(object::ObjectFile::createObjectFile(MemoryBufferRef(bytes, "")));
  for (const object::SectionRef &section : file->sections())
    total += section.isText() ? section.getSize() : 0;
  return total;
}

/// Returns how LLVM fell short of the hint, which would then mislead or cause a warning; "" if it did not.
std::string shortfall(const Hint &hint, const LoopEffect &effect, bool lenient) {
  const Settings asked = lenient ? Settings() : readSettings(hint);
  if (!effect.failure.empty())
    return effect.obstacles.empty() ? effect.failure
                                    : absl::StrCat(effect.failure, " (", effect.obstacles[0], ")");
  if (asked.width > 1 && effect.width != asked.width)
    return effect.width > 0 ? absl::StrCat("vectorised at width ", effect.width) : "not vectorised";
  if (asked.interleave > 1 && effect.interleave != asked.interleave)
    return "not interleaved as asked";
  if (asked.jam > 1 && effect.jam == 0)
    return "not unrolled and jammed";
  return "";
}

void fail(v1::Trial &trial, v1::Trial::Outcome outcome, const std::string &detail) {
  trial.set_outcome(outcome);
  trial.set_detail(asText(detail));
}

void refuse(v1::Trial &trial, unsigned loop, const Refusal &refusal) {
  fail(trial, v1::Trial::REFUSED, refusal.text());
  (*trial.mutable_refusals())[loop] = encodeReason({refusal});
}

/// Why loops may not have their hints, by key.
struct Objections {
  void note(Loop &loop, LoopKey key, bool guarded, const Hint &written) {
    // A guard has made its own checks, which leaves only LLVM's hints.
    if (guarded && readHint(loop.getLoopID()).empty())
      return;
    // A pragma may be compiled with LTO.
    if (const Harm harm = harmOfHint(loop, written, {.links = !guarded}); harm.obstacle)
      (harm.onlyToExactness ? toExactness : toAnyClass).insert_or_assign(key, *harm.obstacle);
  }

  std::map<LoopKey, Refusal> toAnyClass;
  std::map<LoopKey, Refusal> toExactness;
};

} // namespace

std::unique_ptr<Compiler> Compiler::create(const Submission &submission, const wire::Open &request) {
  const std::string &linkageName = request.linkage_name();
  const Function *entry = submission.module().getFunction(linkageName);
  if (!entry || entry->isDeclaration())
    throw Failure(v1::Error::BAD_REQUEST, "the module does not define " + linkageName);
  if (entry->hasOptNone())
    throw Failure(v1::Error::BAD_REQUEST,
                  "the function is marked optnone, as at -O0, so hints do nothing; make IR with "
                  "`clang -O3 -g -Xclang -disable-llvm-passes -emit-llvm`");
  std::unique_ptr<Compiler> made(new Compiler(submission, *entry, decodeFacts(request.call_facts())));
  made->kernel_ = made->extracted();
  shortenLoops(
      *made->kernel_,
      to_vector(map_range(request.shortened(), [&](unsigned id) { return made->loops_.at(id).site->key; })),
      request.skipping());
  made->studied_.analyse(*made->kernel_, entry->getName(), made->loops_, made->pipeline_, made->signature_,
                         made->shapes_);
  const std::set<LoopKey> untested = loopsWithoutTest(*made->kernel_);
  for (const auto &[study, loop] : zip(made->studied_.studies, made->loops_))
    study.set_lacks_test(untested.contains(loop.site->key));
  stripNonLineTableDebugInfo(*made->kernel_);
  return made;
}

std::unique_ptr<Module> Compiler::extracted() const {
  std::unique_ptr<Module> kernel = extractKernel(entry_);
  assume(*kernel->getFunction(entry_.getName()), facts_);
  noteOwnTags(*kernel);
  noteErrnoUse(*kernel);
  return kernel;
}

wire::Built Compiler::compile(const wire::Job &job) const {
  if (job.product() == wire::Job::TRACED || job.product() == wire::Job::DATA)
    return compileSupport(job.product());
  if (job.product() == wire::Job::SURVEY)
    return compileSurvey();
  if (job.product() == wire::Job::PLANS)
    return estimatePlans(job);
  if (job.product() != wire::Job::REPRODUCER)
    return compileVariant(job, true);
  const std::unique_ptr<Module> module = hinted(*kernel_, job.variant());
  StripDebugInfo(*module);
  std::string text;
  raw_string_ostream(text) << *module;
  wire::Built built;
  built.set_text(asText(text));
  return built;
}

Compiler::Hints Compiler::hintsOf(const v1::Variant &variant) const {
  Hints hints;
  for (const v1::LoopHint &each : variant.hints())
    hints[loops_.at(each.loop()).site->key] = decode(each.hint());
  return hints;
}

const Hint *Compiler::writtenUnder(const Loop &loop, const Hints &hints) const {
  const std::optional<LoopKey> key = keyOf(loop);
  const auto found = find_if(loops_, [&](const ReachedLoop &each) { return each.site->key == key; });
  return found != loops_.end() && hints.contains(found->site->key) ? &found->site->written : nullptr;
}

bool Compiler::canSkipSimplifying(const wire::Job &job, const Hints &hints) const {
  if (job.product() == wire::Job::EXACT || job.product() == wire::Job::ASSEMBLY ||
      !job.variant().restricted().empty())
    return false;
  return all_of(job.variant().hints(), [&](const v1::LoopHint &each) {
    const LoopSite &site = *loops_[each.loop()].site;
    return studied_.surviving.contains(site.key) && site.written.empty() &&
           !actsEarly(each.loop(), hints.at(site.key));
  });
}

bool Compiler::actsEarly(unsigned id, const Hint &hint) const {
  if (hasGuards(hint) && outsideGuards(hint).empty())
    return false;
  const Settings settings = readSettings(hint);
  const unsigned trips = studies()[id].model().constant_trip_count();
  return studied_.unrolledEarly.contains(loops_[id].site->key) ||
         (trips > 0 && (settings.unrollCount >= trips || settings.unroll == Settings::Unroll::Full));
}

std::unique_ptr<Module> Compiler::hinted(const Module &from, const v1::Variant &variant) const {
  std::unique_ptr<Module> module = CloneModule(from);
  applyHints(*module, hintsByKey(hintsOf(variant)));
  for (const auto &[argument, passing] :
       zip(module->getFunction(entry_.getName())->args(), signature_.arguments))
    if (is_contained(variant.restricted(), passing.pointer))
      argument.addAttr(Attribute::NoAlias);
  for (Function &function : *module)
    if (is_contained(variant.restricted(), storedArrays) && function.getName().starts_with(bodyPrefix))
      restrictStoredArrays(function);
  return module;
}

void Compiler::noteEffects(Module &optimized, const Remarks &remarks, const wire::Job &job,
                           wire::Built &built) const {
  v1::Trial &trial = *built.mutable_trial();
  const Hints hints = hintsOf(job.variant());
  std::set<LoopKey> remaining;
  for (Function &function : optimized)
    forEachKeyedLoop(function, [&](Loop &, LoopKey key) { remaining.insert(key); });

  for (const auto &[id, loop] : enumerate(loops_)) {
    const LoopKey key = loop.site->key;
    const LoopEffect effect = remarks.effects.contains(key) ? remarks.effects.at(key) : LoopEffect();
    const bool gone = !remaining.contains(key);
    v1::Effect &out = *trial.add_effects();
    const Settings asked = hints.contains(key) ? readSettings(hints.at(key)) : Settings();
    out.set_width(std::max({effect.width, asked.outerWidth, asked.searchWidth}));
    out.set_interleave(effect.interleave);
    out.set_unroll(effect.unroll);
    out.set_jam(std::max(effect.jam, asked.outerJam));
    out.set_fully_unrolled(gone && (effect.fullyUnrolled || studies()[id].unrolled_early()));
    out.set_distributed(effect.distributed);
    out.set_interchanged(asked.interchange);
    out.set_tile(asked.tile);
    out.set_split(asked.split);
    out.set_rescheduled(asked.polly);
    if (effect.width == 0)
      for (const std::string &obstacle : effect.obstacles)
        out.add_obstacles(asText(obstacle));
    if (effect.width == 0 && effect.blocked)
      built.add_blocked_loops(id);
    if (gone && studied_.replacements.contains(key))
      out.set_replaced_by(studied_.replacements.at(key));
    if (const std::string problem =
            hints.contains(key) ? shortfall(hints.at(key), effect, job.lenient()) : "";
        !problem.empty())
      fail(trial, v1::Trial::NOT_APPLIED, problem);
  }
}

wire::Built Compiler::compileAlone(const v1::Variant &variant) const {
  wire::Job job;
  job.set_product(wire::Job::EXACT);
  *job.mutable_variant() = variant;
  return compileVariant(job, false);
}

wire::Built Compiler::compileVariant(const wire::Job &job, bool sharesData) const {
  const Hints hints = hintsOf(job.variant());
  const bool quick = canSkipSimplifying(job, hints);
  const std::unique_ptr<Module> module = hinted(quick ? *studied_.simplified : *kernel_, job.variant());
  for_each(job.variant().llvm_options(), setLlvmOption);
  const absl::Cleanup reset = [&] { for_each(job.variant().llvm_options(), resetLlvmOption); };

  // A hint's safety class is decided on exactly the IR that the vectoriser sees.
  std::multimap<LoopKey, FloatOrder> orders = studied_.floatOrders;
  Objections objections;
  wire::Built built;
  GuardOutcomes guards(job, idsByKey(loops_));
  const auto makePlain = [&](Loop &loop) {
    if (const Hint *written = writtenUnder(loop, hints); written && !awaitsGuard(loop))
      attachHint(loop, *written);
  };
  const auto guard = [&](Module &whole, FunctionAnalysisManager &analyses) {
    guards.carryOut(*whole.getFunction(entry_.getName()), analyses,
                    {.makePlain = makePlain, .pipeline = pipeline_.options()}, built);
    forEachChangedChoice(
        whole, pipeline_.options(), [&](const Loop &loop) { return writtenUnder(loop, hints) != nullptr; },
        makePlain, nullptr,
        [&](Loop &loop) {
          objections.toExactness.insert_or_assign(keyOf(loop).value_or(noKey), cause::openChoice);
        });
  };
  const auto observe = [&](Function &function) {
    forEachKeyedLoop(function, [&](Loop &loop, LoopKey key) {
      orders.emplace(key, FloatOrder(loop));
      if (const Hint *written = writtenUnder(loop, hints))
        objections.note(loop, key, hasGuards(hints.at(key)), *written);
    });
  };
  const Remarks remarks(module->getContext());
  if (quick)
    pipeline_.optimize(*module, {guard, observe, quietenCopies});
  else
    pipeline_.run(*module, {guard, observe, quietenCopies});

  v1::Trial &trial = *built.mutable_trial();
  trial.set_outcome(v1::Trial::MEASURED);
  noteEffects(*module, remarks, job, built);
  // Those in a function with a guarded copy have been mended by now.
  const bool hasUnusedLanes = any_of(*module, computesInUnusedLanes);
  for (const v1::LoopHint &each : job.variant().hints()) {
    const LoopSite &site = *loops_[each.loop()].site;
    if (hasUnusedLanes && !hasGuards(hints.at(site.key)) && !mayNeed(hints.at(site.key), Safety::Ivdep))
      objections.toExactness.emplace(site.key, cause::newFlag);
    if (hasGuards(hints.at(site.key)) && guards.refusalOf(site.key))
      fail(trial, job.lenient() ? trial.outcome() : v1::Trial::NOT_APPLIED,
           "no guard is possible: " + textOf(guards.refusalOf(site.key)));
    if (objections.toAnyClass.contains(site.key))
      refuse(trial, each.loop(), objections.toAnyClass.at(site.key));
    else if (any_of(make_range(orders.equal_range(site.key)), [&](const auto &order) {
               return order.second.changedBy(hints.at(site.key), site.written);
             }))
      built.add_reordered_loops(each.loop());
    else if (objections.toExactness.contains(site.key))
      refuse(trial, each.loop(), objections.toExactness.at(site.key));
    else if (studied_.nearFolding.contains(site.key) && actsEarly(each.loop(), hints.at(site.key)))
      refuse(trial, each.loop(), cause::earlyUnrolling);
  }
  // Code generation takes more than linear time, and a body this large is never fast anyway.
  const unsigned sizeLimit = 8000 + (20 * studied_.simplified->getInstructionCount());
  if (!hints.empty() && module->getInstructionCount() > sizeLimit)
    fail(trial, v1::Trial::TOO_COSTLY, absl::StrCat("more than ", sizeLimit, " instructions"));
  if (trial.outcome() != v1::Trial::MEASURED)
    return built;

  built.set_branches_on_data(branchesOnData(*module, false));
  dropStandIn(*module);
  StripDebugInfo(*module);
  bindGlobals(*module);
  if (job.product() == wire::Job::ASSEMBLY) {
    built.set_text(asText(pipeline_.emit(*module, Pipeline::Output::Assembly)));
    return built;
  }
  if (sharesData)
    for (const std::string &name : importData(*module, *kernel_))
      built.add_mutable_globals(asText(name));
  built.set_object(pipeline_.emit(*module, Pipeline::Output::Object));
  if (!remarks.error.empty()) {
    fail(trial, v1::Trial::COMPILE_FAILED, remarks.error);
    return built;
  }
  trial.set_code_hash(digest(built.object()));
  trial.set_code_bytes(textBytes(built.object()));
  return built;
}

wire::Built Compiler::compileSurvey() const {
  const std::unique_ptr<Module> module = CloneModule(*studied_.simplified);
  addSurvey(*module, pipeline_, idsByKey(loops_));
  dropStandIn(*module);
  StripDebugInfo(*module);
  bindGlobals(*module);
  importData(*module, *kernel_);
  wire::Built built;
  built.set_object(pipeline_.emit(*module, Pipeline::Output::QuickObject));
  built.mutable_trial()->set_outcome(v1::Trial::MEASURED);
  return built;
}

wire::Built Compiler::compileSupport(wire::Job::Product product) const {
  const std::unique_ptr<Module> module = CloneModule(*kernel_);
  const Remarks remarks(module->getContext());
  dropStandIn(*module);
  wire::Built built;
  if (product == wire::Job::DATA) {
    StripDebugInfo(*module);
    Function &entry = *module->getFunction(entry_.getName());
    defineCaller(entry, signature_);
    exportData(entry);
    // A lifted nest's data is in its recordings.
    for (Function &function : *module)
      if (function.getName().starts_with(nestPrefix) || function.getName().starts_with(bodyPrefix))
        function.setLinkage(GlobalValue::InternalLinkage);
    pipeline_.runPasses(*module, "always-inline,globaldce,function(sroa)");
    built.set_object(pipeline_.emit(*module, Pipeline::Output::Object));
  } else {
    importData(*module, *kernel_);
    instrumentKernel(*module, pipeline_, idsByKey(loops_), entry_.getName() == replayerSymbol, built);
    StripDebugInfo(*module);
    bindGlobals(*module);
    built.set_object(pipeline_.emit(*module, Pipeline::Output::QuickObject));
  }
  built.mutable_trial()->set_outcome(v1::Trial::MEASURED);
  if (!remarks.error.empty())
    fail(*built.mutable_trial(), v1::Trial::COMPILE_FAILED, remarks.error);
  return built;
}

} // namespace looptune
