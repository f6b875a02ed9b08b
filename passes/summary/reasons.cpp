#include "passes/summary/reasons.h"

#include "passes/calls/calls.h"
#include "passes/calls/replaceable.h"
#include "passes/calls/resolver.h"
#include "passes/formats/listing.h"
#include "passes/model/float_order.h"
#include "passes/source/source_names.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr Cause replaceableCall{
    "replaceable-call",
    "it calls $0, which is not inlined since another library could replace it at load time",
    "make $0 static, or compile with -fno-semantic-interposition"};
constexpr Cause weakCall{"weak-call", "it calls $0, which is weak, so that the linker could replace it",
                         "remove the `weak` attribute of $0"};
constexpr Cause foreignCall{"foreign-call", "it calls $0, whose body is not in this file",
                            "move the call out of the loop, or define $0 inline in a header"};
constexpr Cause libraryCall{"library-call", "it calls $0 of the system's library",
                            "move the call out of the loop, or into a loop of its own"};
constexpr Cause keptCall{"kept-call", "it calls $0, which the compiler does not inline",
                         "define $0 in this file, and force it inline"};
constexpr Cause pointerCall{"pointer-call", "it calls a function through $0",
                            "choose the function before the loop, and call it by its name"};
constexpr Cause assembly{"assembly", "it has inline assembly", "write that in plain code"};
constexpr Cause mathCall{"math-call", "it calls $0 for one element at a time",
                         "call it less often, or compile with -fveclib=libmvec -fno-math-errno, which "
                         "changes last digits"};
constexpr Cause scalarMathCall{
    "scalar-math-call", "it calls $0, which LLVM has no vector form of",
    "call it less often, or write a polynomial in its place if last digits may change"};
constexpr Cause extremum{
    "extremum", "$0 is a floating-point minimum or maximum, which NaNs and zeros make depend on the order",
    "store the candidates to an array, and find it in a loop of its own"};
constexpr Cause rootCall{"root-call", "it calls $0, which may set errno", "compile with -fno-math-errno"};
constexpr Cause chain{"chain", "each iteration needs $0 from the one before",
                      "compute $0 in a loop of its own, or work on several independent inputs at once"};
constexpr Cause orderedSum{"ordered-sum", "$0 is accumulated in floating point, whose order must be kept",
                           "tune with --allow reassoc, which changes last digits"};
constexpr Cause storedAndUsed{"stored-and-used", "an iteration uses an element of $0 that another one stores",
                              "make a loop whose iterations are independent the innermost"};
constexpr Cause perhapsStoredAndUsed{"perhaps-stored-and-used",
                                     "an iteration may use an element of $0 that another one stores",
                                     "if none does, store through a `restrict` pointer of its own"};
constexpr Cause updatesInMemory{"updates-in-memory", "each iteration stores to the same place in $0",
                                "keep that value in a local variable, and store it after the loop"};
constexpr Cause scatter{"scatter", "it stores to $0 at places that its data choose, and that may repeat",
                        "compute the values in one loop, and store them in another"};
constexpr Cause dataExit{
    "data-exit", "whether it goes on depends on its data",
    "run to a bound that is known before the loop, or find the end in a loop of its own"};
constexpr Cause failingCheck{"failing-check", "it has a check that can end the program or throw",
                             "make the check once, before the loop"};
constexpr Cause reload{"reload", "it loads $0 again in each iteration, since a store might change it",
                       "copy $0 to a local variable before the loop"};
constexpr Cause overlap{"overlap", "$0 may overlap another array that it uses",
                        "if it never does, declare $0 restrict"};
constexpr Cause integerDivision{"integer-division", "it divides integers by $0, which vectors cannot do",
                                "make the divisor a constant, or multiply and shift"};
constexpr Cause gather{"gather", "it reads $0 at places that its data choose",
                       "lay out $0 in the order in which it is read"};
constexpr Cause stride{"stride", "it takes long steps through $0",
                       "lay out the data so that neighbouring iterations use neighbouring elements"};

/// The gravest first.
constexpr std::array causes{&replaceableCall,
                            &weakCall,
                            &foreignCall,
                            &libraryCall,
                            &pointerCall,
                            &assembly,
                            &cause::volatileAccess,
                            &mathCall,
                            &scalarMathCall,
                            &chain,
                            &storedAndUsed,
                            &scatter,
                            &keptCall,
                            &dataExit,
                            &orderedSum,
                            &extremum,
                            &failingCheck,
                            &updatesInMemory,
                            &reload,
                            &perhapsStoredAndUsed,
                            &overlap,
                            &rootCall,
                            &integerDivision,
                            &gather,
                            &stride};

std::string quoted(const std::string &name, const char *otherwise) {
  return name.empty() ? otherwise : "`" + name + "`";
}

bool onlyChooses(const Instruction *instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(instruction);
  return isa<FCmpInst, SelectInst, PHINode>(instruction) ||
         (call && is_contained({Intrinsic::minnum, Intrinsic::maxnum}, call->getIntrinsicID()));
}

class Finder {
public:
  Finder(Loop &loop, const LoopModel &model, FunctionAnalysisManager &analyses, SourceNames &names)
      : loop_(loop), model_(model), names_(names),
        loops_(analyses.getResult<LoopAnalysis>(*loop.getHeader()->getParent())),
        evolution_(analyses.getResult<ScalarEvolutionAnalysis>(*loop.getHeader()->getParent())),
        library_(analyses.getResult<TargetLibraryAnalysis>(*loop.getHeader()->getParent())) {}

  std::vector<Reason> run() {
    for (BasicBlock *block : loop_.blocks())
      if (loops_.getLoopFor(block) == &loop_)
        for (Instruction &instruction : *block)
          examine(instruction);
    if (model_.innermost) {
      for_each(model_.recurrences, [&](const Recurrence &each) { examine(each); });
      for_each(model_.memory.slices, [&](const Slice &each) { examine(each); });
      examineExits();
    }
    std::ranges::sort(found_, {}, [](const Reason &each) { return find(causes, each.refusal.cause); });
    return found_;
  }

private:
  void add(const Cause &cause, const Instruction &culprit, std::string subject = "") {
    if (none_of(found_, [&](const Reason &each) { return each.refusal.cause == &cause; }))
      found_.push_back({{cause, std::move(subject)}, &culprit});
  }

  void examine(Instruction &instruction) {
    if (instruction.isVolatile() || instruction.isAtomic())
      add(cause::volatileAccess, instruction);
    else if (auto *call = dyn_cast<CallBase>(&instruction))
      examine(*call);
    else if (instruction.isIntDivRem() && !isa<Constant>(instruction.getOperand(1)))
      add(integerDivision, instruction, quoted(names_.find(*instruction.getOperand(1)), "a variable"));
  }

  void examine(CallBase &call) {
    const Function *callee = call.getCalledFunction();
    if (const auto *code = dyn_cast<InlineAsm>(call.getCalledOperand())) {
      // looptune itself puts empty assembly into code that is handed over from GCC.
      if (!code->getAsmString().empty())
        add(assembly, call);
      return;
    }
    if (callsThroughPointer(call))
      return add(
          pointerCall, call,
          quoted(names_.find(callee ? *call.getArgOperand(0) : *call.getCalledOperand()), "a pointer"));
    if (!callee || call.hasFnAttr(limitAttribute) || hasVectorVariant(call, &library_))
      return;
    const ResolvedCall resolved = resolveCall(call);
    if (resolved.function != MathFunction::None)
      return add(resolved.function == MathFunction::Sqrt ? rootCall : mathCall, call,
                 quoted(libmNameOf(call), ""));
    if (resolved.foldsInexactly || resolved.errnoValues != ResolvedCall::Errno::Unknown)
      return add(
          scalarMathCall, call,
          quoted((callee->isIntrinsic() ? Intrinsic::getBaseName(callee->getIntrinsicID()).split('.').second
                                        : callee->getName())
                     .str(),
                 ""));
    if (callee->isIntrinsic())
      return;
    const Refusal refusal = whyCalled(*callee, library_);
    add(*refusal.cause, call, refusal.subject);
  }

  void examine(const Recurrence &carried) {
    const std::string name = quoted(names_.find(*carried.phi), "a value");
    const auto *next = dyn_cast<Instruction>(carried.phi->getIncomingValueForBlock(loop_.getLoopLatch()));
    if (carried.kind == Carried::Kind::Serial)
      add(carried.floatingPoint && all_of(cycleOf(*carried.phi, loop_), onlyChooses) ? extremum : chain,
          next ? *next : *carried.phi, name);
    else if (carried.floatingPoint && carried.kind != Carried::Kind::Delayed && !model_.reorders.empty() &&
             model_.reassocPermittedBy.empty())
      add(orderedSum, next ? *next : *carried.phi, name);
  }

  /// Whether the load reads another place in each iteration.
  [[nodiscard]] bool moves(LoadInst &load) const {
    return any_of(sourcesOf(*load.getPointerOperand(), loop_), IsaPred<PHINode>);
  }

  /// Whether the value comes from the data that the loop passes through. Notes what it only loads again.
  bool dependsOnData(Value &value) {
    bool depends = false;
    for (Instruction *source : sourcesOf(value, loop_))
      if (auto *load = dyn_cast<LoadInst>(source); load && !moves(*load))
        add(reload, *load, quoted(names_.find(*load), "a value"));
      else
        depends |= load || (isa<CallBase>(source) && !isa<IntrinsicInst>(source));
    return depends;
  }

  void examine(const Slice &slice) {
    const std::string name = quoted(slice.name == Slice::nameless ? "" : slice.name, "an array");
    const bool indexed = slice.pattern == Slice::Pattern::Indexed;
    const bool chosen = indexed && dependsOnData(*getLoadStorePointerOperand(slice.access));
    if (chosen)
      add(slice.stored ? scatter : gather, *slice.access, name);
    // A local array is in memory only because of a call or an index, which has a reason of its own.
    else if (slice.stored && slice.pattern == Slice::Pattern::Invariant &&
             !isa<AllocaInst>(getUnderlyingObject(getLoadStorePointerOperand(slice.access))))
      add(updatesInMemory, *slice.access, name);
    // Vectors take a few interleaved fields at little cost.
    constexpr int shortStride = 4;
    if (int steps = 0; slice.pattern == Slice::Pattern::Strided &&
                       !(to_integer(slice.stride, steps) && std::abs(steps) <= shortStride))
      add(stride, *slice.access,
          name + (StringRef(slice.stride).contains('?') ? "" : ", of `" + slice.stride + "` elements"));
    for (const Dependence &each : model_.memory.dependences) {
      if (!slice.stored || each.stored != slice.name || each.withConstant)
        continue;
      if (each.other != each.stored)
        add(overlap, *slice.access, name);
      else if (slice.pattern == Slice::Pattern::Strided)
        add(each.distance ? storedAndUsed : perhapsStoredAndUsed, *slice.access, name);
    }
  }

  void examineExits() {
    SmallVector<Loop::Edge> exits;
    loop_.getExitEdges(exits);
    for (const auto &[inside, outside] : exits) {
      Instruction &branch = *inside->getTerminator();
      if (isa<UnreachableInst>(outside->getTerminator()) && exits.size() > 1)
        add(failingCheck, branch);
      else if (isa<BranchInst, SwitchInst>(branch) &&
               isa<SCEVCouldNotCompute>(evolution_.getExitCount(&loop_, inside)) &&
               dependsOnData(*branch.getOperand(0)))
        add(dataExit, branch);
    }
  }

  Loop &loop_;
  const LoopModel &model_;
  SourceNames &names_;
  const LoopInfo &loops_;
  ScalarEvolution &evolution_;
  const TargetLibraryInfo &library_;
  std::vector<Reason> found_;
};

} // namespace

Refusal whyCalled(const Function &callee, const TargetLibraryInfo &library) {
  const StringRef symbol = callee.getName().split(standInMark).first.split(lentMark).first;
  const std::string name = quoted(sourceName(symbol.str()), "a function");
  if (LibFunc known{}; callee.isDeclaration())
    return {library.getLibFunc(callee, known) ? libraryCall : foreignCall, name};
  if (isReplaceableAtLoad(callee))
    return {replaceableCall, name};
  return {callee.isInterposable() ? weakCall : keptCall, name};
}

std::string remedyOf(const Refusal &refusal) {
  SmallVector<StringRef> parts;
  StringRef(refusal.cause->remedy).split(parts, "$0");
  return join(parts, refusal.subject);
}

std::vector<Reason> reasonsIn(Loop &loop, const LoopModel &model, FunctionAnalysisManager &analyses,
                              SourceNames &names) {
  return Finder(loop, model, analyses, names).run();
}

} // namespace looptune
