#include "passes/extract/recorder.h"

#include "passes/extract/globals.h"
#include "passes/extract/lending.h"
#include "passes/extract/lift.h"
#include "passes/extract/sites.h"
#include "passes/extract/trace.h"
#include "passes/formats/recording.h"
#include "passes/hint/settings.h"
#include "passes/ir/catalog.h"
#include "passes/ir/metadata.h"
#include "passes/source/source_names.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr const char *rolledKey = "looptune.rolled";

void releaseRolled(Loop &loop, LoopKey /*key*/) {
  if (findOptionMDForLoop(&loop, rolledKey))
    removeProperties(loop, [](std::string_view key) {
      return key == rolledKey || key == toHint({.unroll = Settings::Unroll::Off}).front().key();
    });
}

/// Collects the source names of the values that hot nests use, before debug information is stripped.
ValueNames namesIn(Module &module, const RecordingPlan &plan) {
  Shapes shapes;
  SourceNames source(shapes);
  ValueNames names;
  for (Function &function : module) {
    bool hot = false;
    forEachKeyedLoop(function, [&](Loop &, LoopKey key) { hot |= is_contained(plan.hot, key); });
    if (hot)
      for (Instruction &instruction : instructions(function))
        for (Value *operand : instruction.operand_values())
          if (isa<Instruction, Argument>(operand))
            names[operand] = source.find(*operand);
  }
  return names;
}

/// Makes a lifted module report each access, and stop at each obstacle, which it adds to `listed`.
void trace(LiftedNest &lifted, const Module &program, const TargetLibraryInfo &library,
           RecordingSite &listed) {
  StripDebugInfo(*lifted.module);
  IRBuilder<> ir(lifted.module->getContext());
  const LoopInfo loops{DominatorTree(*lifted.body)};
  for (const Loop *outermost : loops) {
    ir.SetInsertPoint(outermost->getHeader()->getFirstInsertionPt());
    callHook(ir, recording::symbols::iterate, {});
  }
  const auto report = [&](Value *address, Value *size, bool stores, MaybeAlign /*alignment*/) {
    callHook(ir, stores ? recording::symbols::store : recording::symbols::load, {address, size});
  };
  const Function *iterate = lifted.module->getFunction(recording::symbols::iterate);
  for (Function &function : *lifted.module) {
    if (&function == lifted.entry || function.isDeclaration())
      continue;
    // The added hooks invalidate these attributes.
    function.removeFnAttr(Attribute::Memory);
    function.removeFnAttr(Attribute::WillReturn);
    for (BasicBlock &block : function)
      for (Instruction &instruction : make_early_inc_range(block)) {
        auto *call = dyn_cast<CallBase>(&instruction);
        if (call && call->getCalledOperand() == iterate)
          continue;
        ir.SetInsertPoint(&instruction);
        instruction.dropUnknownNonDebugMetadata();
        if (std::string obstacle = obstacleIn(instruction, library, program); !obstacle.empty()) {
          callHook(ir, recording::symbols::stop,
                   {ir.getInt32(listed.obstacles.size()), call && call->isIndirectCall()
                                                              ? call->getCalledOperand()
                                                              : Constant::getNullValue(ir.getPtrTy())});
          listed.obstacles.push_back("it " + obstacle);
          listed.callees.emplace_back(call && call->getCalledFunction() ? call->getCalledFunction()->getName()
                                                                        : "");
          changeToUnreachable(&instruction);
          break;
        }
        forEachAccess(ir, instruction, report);
        if (comparesMemory(instruction, library))
          for (const unsigned side : {0, 1})
            report(instruction.getOperand(side), instruction.getOperand(2), false, {});
        else if (call && !call->getCalledFunction()->isDeclaration())
          call->removeFnAttr(Attribute::Memory);
      }
    removeUnreachableBlocks(function);
  }
  bindGlobals(*lifted.module);
}

/// A recording site while it is being added to the program.
struct Site {
  LiftedNest lifted;
  std::uint64_t id = 0;
  std::optional<std::size_t> parent;
  recording::Outermost outermost = recording::Outermost::Plain;
  Instruction *before = nullptr;
  /// The outermost loop's trip count or 0, and an estimate of all the nest's iterations.
  Value *trips = nullptr;
  Value *work = nullptr;
  GlobalVariable *state = nullptr;
};

/// Keeps divisors above 0. A trip count may divide by a value that is only later known not to be 0.
struct SafeDivisions : SCEVRewriteVisitor<SafeDivisions> {
  explicit SafeDivisions(ScalarEvolution &evolution) : SCEVRewriteVisitor(evolution) {}

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the visitor dispatches by name.
  const SCEV *visitUDivExpr(const SCEVUDivExpr *division) {
    return SE.getUDivExpr(visit(division->getLHS()),
                          SE.getUMaxExpr(visit(division->getRHS()), SE.getOne(division->getType())));
  }
};

void estimateWork(Site &site, Loop &nest, ScalarEvolution &evolution) {
  Type *count = Type::getInt64Ty(evolution.getContext());
  SCEVExpander expander(evolution, "looptune");
  site.before = nest.getLoopPreheader()->getTerminator();
  const auto tripsOf = [&](const Loop *loop) -> const SCEV * {
    const SCEV *taken = SafeDivisions(evolution).visit(evolution.getBackedgeTakenCount(loop));
    if (isa<SCEVCouldNotCompute>(taken) || !evolution.isLoopInvariant(taken, &nest) ||
        !expander.isSafeToExpandAt(taken, site.before))
      return nullptr;
    // The count is capped, because an inner loop's count is meaningless when its guard skips the loop.
    const SCEV *most = evolution.getConstant(count, std::uint64_t{1} << (loop == &nest ? 40 : 20));
    return evolution.getAddExpr(evolution.getUMinExpr(evolution.getTruncateOrZeroExtend(taken, count), most),
                                evolution.getOne(count));
  };
  const SCEV *trips = tripsOf(&nest);
  const SCEV *work = trips ? trips : evolution.getOne(count);
  if (const std::vector<Loop *> inner = longChildren(nest, evolution); inner.size() == 1)
    if (const SCEV *each = tripsOf(inner[0]))
      work = evolution.getMulExpr(work, each);
  site.trips = expander.expandCodeFor(trips ? trips : evolution.getZero(count), count, site.before);
  site.work = expander.expandCodeFor(work, count, site.before);
}

GlobalVariable *addState(Module &program, const Site &site, GlobalVariable *parent, bool hasChildren,
                         const std::string &folder) {
  constexpr std::size_t stateWords = (sizeof(recording::Site) - offsetof(recording::Site, work)) / 8;
  IRBuilder<> ir(program.getContext());
  Function *traced = Function::Create(site.lifted.entry->getFunctionType(), GlobalValue::ExternalLinkage,
                                      site.lifted.entry->getName(), program);
  std::vector<Constant *> fields{ir.getInt64(site.id),
                                 parent ? parent : Constant::getNullValue(ir.getPtrTy()),
                                 traced,
                                 ir.CreateGlobalString(folder + "/" + recording::fileName, "", 0, &program),
                                 ir.getInt64(program.getDataLayout().getTypeAllocSize(site.lifted.frame)),
                                 ir.getInt64(hasChildren ? 1 : 0),
                                 ir.getInt64(static_cast<std::uint64_t>(site.outermost))};
  fields.insert(fields.end(), stateWords, ir.getInt64(0));
  Constant *state = ConstantStruct::getAnon(fields);
  return new GlobalVariable(program, state->getType(), false, GlobalValue::InternalLinkage, state,
                            "looptune.site");
}

void addVisit(const Site &site) {
  Function &function = *site.before->getFunction();
  IRBuilder<> ir(&*function.getEntryBlock().getFirstInsertionPt());
  Value *frame = ir.CreateAlloca(site.lifted.frame);
  Type *creditType = ArrayType::get(ir.getInt64Ty(), 2);
  auto *credits = new GlobalVariable(*function.getParent(), creditType, false, GlobalValue::InternalLinkage,
                                     Constant::getNullValue(creditType), "looptune.credit", nullptr,
                                     GlobalValue::LocalDynamicTLSModel);
  ir.SetInsertPoint(site.before);
  Value *credit = ir.CreateThreadLocalAddress(credits);
  Value *work = ir.CreateFreeze(site.work);
  Value *left = ir.CreateSub(ir.CreateLoad(ir.getInt64Ty(), credit), work);
  ir.CreateStore(left, credit);
  ir.SetInsertPoint(
      SplitBlockAndInsertIfThen(ir.CreateIsNeg(left), site.before, false,
                                MDBuilder(function.getContext()).createUnlikelyBranchWeights()));
  for (const auto &[index, input] : enumerate(site.lifted.inputs)) {
    const auto *global = dyn_cast<GlobalValue>(input);
    ir.CreateAlignedStore(global && global->isThreadLocal() ? ir.CreateThreadLocalAddress(input) : input,
                          ir.CreateStructGEP(site.lifted.frame, frame, index), Align(1));
  }
  callHook(ir, recording::symbols::visit, {site.state, credit, frame, work, site.trips});
}

class Recorder {
public:
  Recorder(Module &program, FunctionAnalysisManager &analyses, const RecordingPlan &plan, Listing &listing)
      : program_(program), analyses_(analyses), plan_(plan), listing_(listing),
        names_(namesIn(program, plan)) {}

  void run() {
    stripNonLineTableDebugInfo(program_);
    borrow(program_, plan_);
    for (Function &function : program_)
      forEachKeyedLoop(function, releaseRolled);
    // Every nest is lifted before any is instrumented, so that none contains another's recording code.
    std::vector<Loop *> nests;
    for (Function &function : program_)
      if (!function.isDeclarationForLinker())
        liftAll(function, nests);
    for (const auto &[site, nest] : zip(sites_, nests))
      estimateWork(site, *nest,
                   analyses_.getResult<ScalarEvolutionAnalysis>(*nest->getHeader()->getParent()));
    for (const auto &[index, site] : enumerate(sites_)) {
      site.state =
          addState(program_, site, site.parent ? sites_[*site.parent].state : nullptr,
                   any_of(sites_, [&](const Site &each) { return each.parent == index; }), plan_.folder);
      addVisit(site);
    }
    for (Site &site : sites_)
      linkTraced(site);
  }

private:
  void liftAll(Function &function, std::vector<Loop *> &nests) {
    const std::vector<ChosenSite> chosen =
        chooseSites(analyses_.getResult<LoopAnalysis>(function),
                    analyses_.getResult<ScalarEvolutionAnalysis>(function), plan_.hot, listing_.unlifted);
    std::vector<std::optional<std::size_t>> indices;
    for (const auto &[nest, parent, outermost] : chosen) {
      const std::uint64_t id = xxh3_64bits(plan_.folder + " " + program_.getSourceFileName() + " " +
                                           function.getName().str() + " " + std::to_string(indices.size()));
      indices.push_back(parent ? indices[*parent] : std::nullopt);
      Site site{.lifted = LiftedNest::of(*nest, id, analyses_, names_,
                                         plan_.targets.contains(id) ? ArrayRef(plan_.targets.at(id))
                                                                    : ArrayRef<std::string>()),
                .id = id,
                .parent = indices.back(),
                .outermost = outermost};
      RecordingSite listed{.id = id, .parent = site.parent ? sites_[*site.parent].id : 0};
      for (const Loop *loop : nest->getLoopsInPreorder())
        listed.marks.push_back(keyOf(*loop).value_or(0));
      if (const std::string refusal = save(site); !refusal.empty()) {
        for (const Mark mark : listed.marks)
          listing_.unlifted[mark] = refusal;
        continue;
      }
      trace(site.lifted, program_, analyses_.getResult<TargetLibraryAnalysis>(function), listed);
      listing_.sites.push_back(std::move(listed));
      indices.back() = sites_.size();
      sites_.push_back(std::move(site));
      nests.push_back(nest);
    }
  }

  /// Verifies the lifted module and writes it to disk. Returns the error, or empty on success.
  [[nodiscard]] std::string save(const Site &site) const {
    if (!site.lifted.module)
      return site.lifted.refusal;
    std::string faults;
    if (raw_string_ostream stream(faults); verifyModule(*site.lifted.module, &stream))
      return "it cannot be taken out of its function: " + StringRef(faults).split('\n').first.str();
    Error failed = writeToOutput(nestFile(plan_.folder, site.id).string(), [&](raw_ostream &out) {
      WriteBitcodeToFile(*site.lifted.module, out);
      return Error::success();
    });
    return failed ? toString(std::move(failed)) : "";
  }

  void linkTraced(Site &site) {
    const std::array<std::string, 2> names{site.lifted.entry->getName().str(),
                                           site.lifted.body->getName().str()};
    for (NamedMDNode &node : make_early_inc_range(site.lifted.module->named_metadata()))
      node.eraseFromParent();
    if (Linker::linkModules(program_, std::move(site.lifted.module)))
      return;
    for (const std::string &name : names)
      program_.getFunction(name)->setLinkage(GlobalValue::InternalLinkage);
  }

  Module &program_;
  FunctionAnalysisManager &analyses_;
  const RecordingPlan &plan_;
  Listing &listing_;
  ValueNames names_;
  std::vector<Site> sites_;
};

} // namespace

void keepRolled(Module &module, const RecordingPlan &plan) {
  LLVMContext &context = module.getContext();
  for (Function &function : module)
    forEachKeyedLoop(function, [&](Loop &loop, LoopKey key) {
      if (!is_contained(plan.keptRolled, key) || !readHint(loop.getLoopID()).empty())
        return;
      loop.setLoopID(
          writeHint(context, loop.getLoopID(), toHint({.unroll = Settings::Unroll::Off}), nullptr));
      addProperty(loop, MDNode::get(context, MDString::get(context, rolledKey)));
    });
}

void addRecording(Module &module, FunctionAnalysisManager &analyses, const RecordingPlan &plan,
                  Listing &listing) {
  // Value names are needed to name a nest's inputs in its model, and to find a stand-in's slot.
  module.getContext().setDiscardValueNames(false);
  Recorder(module, analyses, plan, listing).run();
}

} // namespace looptune
