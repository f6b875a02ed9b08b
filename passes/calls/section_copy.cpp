#include "passes/calls/section_copy.h"

#include "passes/ir/catalog.h"
#include "passes/ir/identity.h"
#include "passes/ir/metadata.h"
#include "passes/source/symbols/symbol_name.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr const char *assignSymbol = "_FortranAAssign";
/// On the call in such a loop. Its value is the rank.
constexpr const char *rankAttribute = "looptune-section-rank";

/// Offsets in flang's descriptor, as in its ISO_Fortran_binding.h.
namespace descriptor {
constexpr unsigned elementBytes = 8;
constexpr unsigned version = 16;
constexpr unsigned rank = 20;
constexpr unsigned type = 21;
constexpr unsigned extents = 32;
constexpr unsigned strides = 40;
constexpr unsigned dimensionBytes = 24;
/// The types of numbers and truths are from 1 to this.
constexpr unsigned lastPlainType = 39;
/// That of a derived type has more.
constexpr unsigned plainFields = 8;
} // namespace descriptor

/// 0 unless it is an assignment to an array of an intrinsic type.
unsigned rankAssignedBy(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  const auto *to =
      callee && callee->isDeclaration() && callee->getName() == assignSymbol && call->arg_size() > 1
          ? dyn_cast<AllocaInst>(call->getArgOperand(0))
          : nullptr;
  const auto *fields = to ? dyn_cast<StructType>(to->getAllocatedType()) : nullptr;
  return fields && fields->getNumElements() == descriptor::plainFields &&
                 fields->elements().back()->isArrayTy()
             ? fields->elements().back()->getArrayNumElements()
             : 0;
}

Value *readField(IRBuilder<> &ir, Value *owner, unsigned offset, Type *type) {
  return ir.CreateLoad(type, ir.CreatePtrAdd(owner, ir.getInt64(offset)));
}

DebugLoc locationIn(Function &wrapper, const DILocation *call) {
  if (!call)
    return nullptr;
  DIBuilder builder(*wrapper.getParent(), false, call->getScope()->getSubprogram()->getUnit());
  DISubprogram *scope = builder.createFunction(
      call->getFile(), wrapper.getName(), "", call->getFile(), call->getLine(),
      builder.createSubroutineType(builder.getOrCreateTypeArray({})), call->getLine(), DINode::FlagArtificial,
      DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized | DISubprogram::SPFlagLocalToUnit);
  builder.finalizeSubprogram(scope);
  wrapper.setSubprogram(scope);
  return DILocation::get(wrapper.getContext(), call->getLine(), call->getColumn(), scope);
}

void wrap(CallInst &call, unsigned rank) {
  Function &owner = *call.getFunction();
  IRBuilder<> ir(owner.getContext());
  Function *wrapper = Function::Create(call.getFunctionType(), GlobalValue::InternalLinkage,
                                       identityName(owner) + sectionMark, owner.getParent());
  for (const Attribute attribute : owner.getAttributes().getFnAttrs())
    if (attribute.isStringAttribute())
      wrapper->addFnAttr(attribute);
  wrapper->addFnAttr(Attribute::AlwaysInline);
  wrapper->addFnAttr(standsForAttribute, assignSymbol);
  ir.SetCurrentDebugLocation(locationIn(*wrapper, call.getDebugLoc()));
  BasicBlock *entry = BasicBlock::Create(ir.getContext(), "", wrapper);
  BasicBlock *body = BasicBlock::Create(ir.getContext(), "", wrapper);
  BasicBlock *exit = BasicBlock::Create(ir.getContext(), "", wrapper);
  ir.SetInsertPoint(entry);
  ir.CreateBr(body);
  ir.SetInsertPoint(body);
  ir.CreateCall(call.getCalledFunction(), SmallVector<Value *>(make_pointer_range(wrapper->args())))
      ->addFnAttr(Attribute::get(ir.getContext(), rankAttribute, std::to_string(rank)));
  // No descriptor has this version, but LLVM cannot know that after the call.
  ir.CreateCondBr(ir.CreateIsNull(readField(ir, wrapper->getArg(1), descriptor::version, ir.getInt32Ty())),
                  body, exit);
  ir.SetInsertPoint(exit);
  ir.CreateRetVoid();
  call.setCalledFunction(wrapper);
}

/// What a descriptor says, as values. Strides are in bytes.
struct Section {
  Value *base = nullptr;
  SmallVector<Value *> extents;
  SmallVector<Value *> strides;
};

Section readSection(IRBuilder<> &ir, Value *owner, unsigned rank) {
  Section section{readField(ir, owner, 0, ir.getPtrTy())};
  for (unsigned at = 0; at < rank * descriptor::dimensionBytes; at += descriptor::dimensionBytes) {
    section.extents.push_back(
        ir.CreateFreeze(readField(ir, owner, descriptor::extents + at, ir.getInt64Ty())));
    section.strides.push_back(
        ir.CreateFreeze(readField(ir, owner, descriptor::strides + at, ir.getInt64Ty())));
  }
  return section;
}

/// From the first element of a dimension to its last.
Value *reachOf(IRBuilder<> &ir, const Section &section, unsigned dimension) {
  return ir.CreateMul(ir.CreateSub(section.extents[dimension], ir.getInt64(1)), section.strides[dimension]);
}

/// The address of its lowest element, or of its highest.
Value *endOf(IRBuilder<> &ir, const Section &section, Intrinsic::ID extreme) {
  Value *address = ir.CreatePtrToInt(section.base, ir.getInt64Ty());
  for (unsigned dimension = 0; dimension < section.extents.size(); ++dimension)
    address = ir.CreateAdd(
        address, ir.CreateBinaryIntrinsic(extreme, reachOf(ir, section, dimension), ir.getInt64(0)));
  return address;
}

class Assignment {
public:
  /// Reads and tests the descriptors.
  Assignment(IRBuilder<> &ir, const CallInst &call) {
    const unsigned rank = std::stoul(call.getFnAttr(rankAttribute).getValueAsString().str());
    const auto both = [&](unsigned offset, Type *type) {
      Value *own = readField(ir, call.getArgOperand(0), offset, type);
      require(ir, ir.CreateICmpEQ(own, readField(ir, call.getArgOperand(1), offset, type)));
      return own;
    };
    bytes_ = both(descriptor::elementBytes, ir.getInt64Ty());
    require(ir, ir.CreateICmpEQ(both(descriptor::rank, ir.getInt8Ty()), ir.getInt8(rank)));
    require(ir, ir.CreateICmpULT(ir.CreateSub(both(descriptor::type, ir.getInt8Ty()), ir.getInt8(1)),
                                 ir.getInt8(descriptor::lastPlainType)));
    // The source may be a scalar, whose descriptor ends before the dimensions.
    to_ = readSection(ir, call.getArgOperand(0), rank);
    from_ = readSection(ir, ir.CreateSelect(holds_, call.getArgOperand(1), call.getArgOperand(0)), rank);
    require(ir, ir.CreateAnd(ir.CreateIsNotNull(to_.base), ir.CreateIsNotNull(from_.base)));

    // Elements that lie alike, at rising addresses, can be moved as memmove moves bytes.
    Value *alike = ir.getTrue();
    Value *below = bytes_;
    for (unsigned dimension = 0; dimension < rank; ++dimension) {
      Value *stride = to_.strides[dimension];
      require(ir, ir.CreateICmpEQ(to_.extents[dimension], from_.extents[dimension]));
      require(ir, ir.CreateICmpSGT(to_.extents[dimension], ir.getInt64(0)));
      alike = ir.CreateAnd(
          {alike, ir.CreateICmpEQ(stride, from_.strides[dimension]), ir.CreateICmpSGE(stride, below)});
      below = ir.CreateAdd(below, reachOf(ir, to_, dimension));
    }
    const auto isBefore = [&](const Section &one, const Section &other) {
      return ir.CreateICmpULE(ir.CreateAdd(endOf(ir, one, Intrinsic::smax), bytes_),
                              endOf(ir, other, Intrinsic::smin));
    };
    Value *apart = ir.CreateOr(isBefore(to_, from_), isBefore(from_, to_));
    require(ir, ir.CreateOr(apart, alike));
    backwards_ = ir.CreateAnd(ir.CreateNot(apart), ir.CreateICmpUGT(to_.base, from_.base));
  }

  [[nodiscard]] Value *holds() const { return holds_; }

  /// Short rows of the usual sizes are moved by loads and stores, and long ones by memmove.
  void writeNests(Instruction &before) const {
    constexpr unsigned longRowBytes = 48;
    IRBuilder<> ir(&before);
    Value *rowBytes = ir.CreateMul(to_.extents[0], bytes_);
    Value *byRows =
        ir.CreateAnd({ir.CreateICmpEQ(to_.strides[0], bytes_), ir.CreateICmpEQ(from_.strides[0], bytes_),
                      ir.CreateICmpUGE(rowBytes, ir.getInt64(longRowBytes))});
    const auto inCase = [&](Value *condition, unsigned first, Value *bytes) {
      std::array<Instruction *, 2> ends{};
      SplitBlockAndInsertIfThenElse(condition, ir.GetInsertPoint(), ends.data(), &ends[1]);
      ir.SetInsertPoint(ends[0]);
      writeNest(ir, first, bytes);
      ir.SetInsertPoint(ends[1]);
    };
    inCase(byRows, 1, rowBytes);
    for (const unsigned bytes : {4, 8})
      inCase(ir.CreateICmpEQ(bytes_, ir.getInt64(bytes)), 0, ir.getInt64(bytes));
    writeNest(ir, 0, bytes_);
  }

  /// Returns the branch that ends its one loop.
  Instruction *writeFlatLoop(Instruction &before) const {
    IRBuilder<> ir(&before);
    Section to = inOrder(ir, to_, 0);
    Section from = inOrder(ir, from_, 0);
    Value *count = ir.getInt64(1);
    for (Value *extent : to.extents)
      count = ir.CreateMul(count, extent);
    Value *rest = startLoop(ir, count);
    for (unsigned dimension = 0; dimension < to.extents.size(); ++dimension) {
      step(ir, {&to, &from}, dimension, ir.CreateURem(rest, to.extents[dimension]));
      rest = ir.CreateUDiv(rest, to.extents[dimension]);
    }
    ir.CreateMemMove(to.base, Align(1), from.base, Align(1), bytes_);
    return ir.GetInsertBlock()->getTerminator();
  }

private:
  void require(IRBuilder<> &ir, Value *condition) {
    holds_ = holds_ ? ir.CreateAnd(holds_, ir.CreateFreeze(condition)) : ir.CreateFreeze(condition);
  }

  /// The section as it is walked, in its dimensions from `first` on.
  Section inOrder(IRBuilder<> &ir, Section section, unsigned first) const {
    for (unsigned dimension = first; dimension < section.extents.size(); ++dimension) {
      Value *&stride = section.strides[dimension];
      section.base = ir.CreatePtrAdd(
          section.base, ir.CreateSelect(backwards_, reachOf(ir, section, dimension), ir.getInt64(0)));
      stride = ir.CreateSelect(backwards_, ir.CreateNeg(stride), stride);
    }
    return section;
  }

  /// Leaves `ir` in the body, and returns the index. Rows are short, so LLVM is to leave the loop as it is.
  static Value *startLoop(IRBuilder<> &ir, Value *count) {
    const auto [body, index] = SplitBlockAndInsertSimpleForLoop(count, ir.GetInsertPoint());
    LLVMContext &context = ir.getContext();
    body->getParent()->getTerminator()->setMetadata(
        LLVMContext::MD_loop,
        makeLoopId(context, {MDNode::get(context, MDString::get(context, "llvm.loop.disable_nonforced"))}));
    ir.SetInsertPoint(body);
    return index;
  }

  static void step(IRBuilder<> &ir, ArrayRef<Section *> sections, unsigned dimension, Value *index) {
    for (Section *section : sections)
      section->base = ir.CreatePtrAdd(section->base, ir.CreateMul(index, section->strides[dimension]));
  }

  void writeNest(IRBuilder<> &ir, unsigned first, Value *bytes) const {
    Section to = inOrder(ir, to_, first);
    Section from = inOrder(ir, from_, first);
    for (unsigned dimension = to.extents.size(); dimension-- > first;)
      step(ir, {&to, &from}, dimension, startLoop(ir, to.extents[dimension]));
    ir.CreateMemMove(to.base, Align(1), from.base, Align(1), bytes);
  }

  Section to_;
  Section from_;
  Value *bytes_ = nullptr;
  Value *holds_ = nullptr;
  Value *backwards_ = nullptr;
};

} // namespace

void wrapSectionCopies(Module &module, function_ref<bool(const Function &)> wanted) {
  const Function *assign = module.getFunction(assignSymbol);
  if (!assign || !isFortran(module))
    return;
  std::vector<CallInst *> calls;
  for (Function &function : module)
    if (!function.hasFnAttribute(standsForAttribute) && !function.hasOptNone() &&
        (!wanted || wanted(function)))
      for (Instruction &each : instructions(function))
        if (rankAssignedBy(each) > 0 && !cast<CallInst>(each).hasFnAttr(rankAttribute))
          calls.push_back(cast<CallInst>(&each));
  for (CallInst *call : calls)
    wrap(*call, rankAssignedBy(*call));
}

CallInst *sectionCopyIn(const Loop &loop) {
  const auto first = find_if(*loop.getHeader(), std::mem_fn(&Instruction::mayWriteToMemory));
  auto *call =
      loop.getNumBlocks() == 1 && first != loop.getHeader()->end() ? dyn_cast<CallInst>(&*first) : nullptr;
  return call && call->hasFnAttr(rankAttribute) && loop.hasLoopInvariantOperands(call) ? call : nullptr;
}

Value *spellOutSectionCopy(CallInst &call, IRBuilder<> &before) {
  const Assignment assignment(before, call);
  assignment.writeNests(call);
  call.eraseFromParent();
  return assignment.holds();
}

void exposeSectionCopies(Module &module) {
  for (Function &function : module) {
    std::vector<CallInst *> calls;
    forEachLoop(function, [&](Loop &loop) {
      if (CallInst *call = sectionCopyIn(loop))
        calls.push_back(call);
    });
    for (CallInst *call : calls) {
      Instruction *latch = call->getParent()->getTerminator();
      IRBuilder<> ir(call);
      const Assignment assignment(ir, *call);
      std::array<Instruction *, 2> ends{};
      SplitBlockAndInsertIfThenElse(assignment.holds(), call->getIterator(), ends.data(), &ends[1]);
      call->moveBefore(ends[1]->getIterator());
      assignment.writeFlatLoop(*ends[0])->setMetadata(LLVMContext::MD_loop,
                                                      latch->getMetadata(LLVMContext::MD_loop));
      ReplaceInstWithInst(latch, BranchInst::Create(latch->getSuccessor(1)));
    }
  }
}

} // namespace looptune
