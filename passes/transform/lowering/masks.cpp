#include "passes/transform/lowering/lowering.h"
#include "support/target/target.h"

#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include <map>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

using Pieces = SmallVector<Value *>;

bool isMask(const Value *value) {
  return isa<FixedVectorType>(value->getType()) && value->getType()->isIntOrIntVectorTy(1);
}

unsigned lanesOf(const Value *vector) {
  return cast<FixedVectorType>(vector->getType())->getNumElements();
}

Intrinsic::ID intrinsicOf(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

/// The mask, if the instruction only asks whether it has a lane, or whether it has none.
Value *testedMask(Instruction &instruction) {
  Value *mask = nullptr;
  CmpPredicate predicate;
  return (match(&instruction, m_Intrinsic<Intrinsic::vector_reduce_or>(m_Value(mask))) ||
          (match(&instruction, m_ICmp(predicate, m_BitCast(m_Value(mask)), m_Zero())) &&
           ICmpInst::isEquality(predicate) && !instruction.getType()->isVectorTy())) &&
                 isMask(mask)
             ? mask
             : nullptr;
}

/// The masks that it makes and uses, if its work can be done piece by piece.
SmallVector<Value *> masksOf(Instruction &instruction) {
  SmallVector<Value *> masks;
  if (isa<CmpInst, SelectInst, FreezeInst, SExtInst, ZExtInst, ConstrainedFPCmpIntrinsic>(instruction) ||
      instruction.isBitwiseLogicOp() ||
      (isa<ShuffleVectorInst>(instruction) && !getSplatValue(&instruction)) ||
      is_contained({Intrinsic::masked_load, Intrinsic::masked_store}, intrinsicOf(instruction)) ||
      (isa<PHINode>(instruction) && !instruction.getParent()->isEHPad()))
    copy_if(
        concat<Value *const>(std::array<Value *, 1>{&instruction}, to_vector(instruction.operand_values())),
        std::back_inserter(masks), isMask);
  return masks;
}

class MaskSplitter {
public:
  MaskSplitter(Function &function, unsigned registerBits)
      : function_(function), registerBits_(registerBits) {}

  void run() {
    std::vector<Instruction *> all;
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function_))
      append_range(all, make_pointer_range(*block));
    chooseWidths(all);
    std::vector<std::pair<Instruction *, Value *>> replacements;
    for (Instruction *each : all)
      if (Value *whole = split(*each))
        replacements.emplace_back(each, whole);
    for (PHINode *phi : phis_)
      joinIncoming(*phi);
    SmallVector<WeakTrackingVH> unused;
    for (const auto &[old, whole] : replacements) {
      unused.append(old->value_op_begin(), old->value_op_end());
      if (!old->getType()->isVoidTy()) {
        old->replaceAllUsesWith(whole);
        unused.emplace_back(whole);
      }
      old->eraseFromParent();
    }
    RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
  }

private:
  /// Masks that are combined share one width: that of most of the numbers which they compare and choose.
  void chooseWidths(ArrayRef<Instruction *> all) {
    EquivalenceClasses<Value *> webs;
    std::vector<std::pair<Value *, unsigned>> votes;
    for (Instruction *each : all) {
      SmallVector<Value *> masks = masksOf(*each);
      erase_if(masks, IsaPred<Constant>);
      for (Value *mask : masks)
        webs.unionSets(masks[0], mask);
      if (Type *numbers = numbersIn(*each); !masks.empty() && numbers)
        votes.emplace_back(masks[0], function_.getDataLayout().getTypeSizeInBits(numbers->getScalarType()));
    }
    DenseMap<Value *, std::map<unsigned, int>> tallies;
    for (const auto &[mask, bits] : votes)
      if (isPowerOf2_32(bits) && bits >= CHAR_BIT && bits <= registerBits_ / 2)
        ++tallies[webs.getLeaderValue(mask)][bits];
    for (const auto &[leader, tally] : tallies) {
      const unsigned bits = max_element(tally, less_second())->first;
      // A comparison that does not fill a register could signal on what lies beside its lanes.
      const auto fillsRegisters = [&](const Value *mask) {
        const Type *compared =
            isa<FCmpInst, ConstrainedFPCmpIntrinsic>(mask) ? numbersIn(*cast<Instruction>(mask)) : nullptr;
        return lanesOf(mask) % (registerBits_ / bits) == 0 &&
               (!compared ||
                registerBits_ / bits * compared->getScalarSizeInBits() >= hostTarget.widestPortableVector);
      };
      if (all_of(webs.members(leader), fillsRegisters))
        for (Value *mask : webs.members(leader))
          bits_[mask] = bits;
    }
  }

  /// The type of the vectors that the instruction compares, chooses, loads or stores; null if it has only
  /// masks.
  static Type *numbersIn(const Instruction &instruction) {
    const auto operands = instruction.operand_values();
    const auto found =
        find_if(operands, [](const Value *each) { return each->getType()->isVectorTy() && !isMask(each); });
    return found == operands.end() ? nullptr : (*found)->getType();
  }

  /// One register's lanes of any vector. A mask comes as numbers whose bits are all alike.
  Value *pieceOf(IRBuilder<> &ir, Value *vector, unsigned piece, unsigned bits) {
    if (const auto known = pieces_.find(vector); known != pieces_.end())
      return known->second[piece];
    const unsigned lanes = registerBits_ / bits;
    Value *shared = isMask(vector) ? getSplatValue(vector) : nullptr;
    if (shared)
      return ir.CreateVectorSplat(lanes, ir.CreateSExt(shared, ir.getIntNTy(bits)));
    Value *part = ir.CreateShuffleVector(vector, createSequentialMask(piece * lanes, lanes, 0));
    return isMask(vector) ? ir.CreateSExt(part, FixedVectorType::get(ir.getIntNTy(bits), lanes)) : part;
  }

  /// Logic on the numbers themselves. Null for any other instruction.
  Value *combine(IRBuilder<> &ir, Instruction &instruction, unsigned piece, unsigned bits) {
    Value *left = nullptr;
    Value *right = nullptr;
    const bool isAnd = match(&instruction, m_LogicalAnd(m_Value(left), m_Value(right)));
    const bool isOr = !isAnd && match(&instruction, m_LogicalOr(m_Value(left), m_Value(right)));
    if (!isMask(&instruction) ||
        (!isAnd && !isOr && !match(&instruction, m_Xor(m_Value(left), m_Value(right)))))
      return nullptr;
    left = pieceOf(ir, left, piece, bits);
    right = pieceOf(ir, right, piece, bits);
    // A choice hides poison in its second operand.
    if (isa<SelectInst>(instruction))
      right = ir.CreateFreeze(right);
    return ir.CreateBinOp(isAnd ? Instruction::And : isOr ? Instruction::Or : Instruction::Xor, left, right);
  }

  /// LLVM narrows the result of a constrained comparison and widens it again. Null if the CPU has no better
  /// way.
  Value *compareQuietly(IRBuilder<> &ir, const ConstrainedFPCmpIntrinsic &comparison, Value *left,
                        Value *right) const {
    static constexpr std::array bySize{CmpInst::FCMP_OGT, CmpInst::FCMP_OGE, CmpInst::FCMP_OLT,
                                       CmpInst::FCMP_OLE, CmpInst::FCMP_UGT, CmpInst::FCMP_UGE,
                                       CmpInst::FCMP_ULT, CmpInst::FCMP_ULE};
    const auto *predicate = find(bySize, comparison.getPredicate());
    const Type *element = left->getType()->getScalarType();
    if (predicate == bySize.end() || comparison.isSignaling() ||
        !(element->isFloatTy() || element->isDoubleTy()) ||
        registerBits_ == hostTarget.widestPortableVector ||
        left->getType()->getPrimitiveSizeInBits() != registerBits_)
      return nullptr;
    const Target::WideComparisons &wide = hostTarget.wideComparisons;
    Value *lanes =
        ir.CreateIntrinsic(Intrinsic::lookupIntrinsicID(element->isFloatTy() ? wide.floats : wide.doubles),
                           {left, right, ir.getInt8(wide.predicates[predicate - bySize.begin()])});
    return ir.CreateBitCast(lanes, VectorType::getInteger(cast<VectorType>(lanes->getType())));
  }

  /// All the lanes of a mask, as numbers.
  Value *wholeOf(IRBuilder<> &ir, Value *mask, unsigned bits) {
    const auto known = pieces_.find(mask);
    if (known == pieces_.end())
      return ir.CreateSExt(mask, mask->getType()->getWithNewBitWidth(bits));
    return known->second.size() > 1 ? concatenateVectors(ir, known->second) : known->second[0];
  }

  Value *writePiece(IRBuilder<> &ir, Instruction &instruction, unsigned piece, unsigned bits) {
    const unsigned lanes = registerBits_ / bits;
    if (Value *combined = combine(ir, instruction, piece, bits))
      return combined;
    if (auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
      Value *first = wholeOf(ir, shuffle->getOperand(0), bits);
      return ir.CreateShuffleVector(first, wholeOf(ir, shuffle->getOperand(1), bits),
                                    shuffle->getShuffleMask().slice(std::size_t{piece} * lanes, lanes));
    }
    auto *call = dyn_cast<CallInst>(&instruction);
    Type *type = instruction.getType()->isVoidTy()
                     ? instruction.getType()
                     : FixedVectorType::get(instruction.getType()->getScalarType(), lanes);
    SmallVector<Value *> operands;
    for (Value *operand : call ? call->args() : instruction.operands()) {
      Value *part = operand->getType()->isVectorTy() ? pieceOf(ir, operand, piece, bits) : operand;
      operands.push_back(isMask(operand) ? ir.CreateIsNeg(part) : part);
    }
    Instruction *made = nullptr;
    if (!call) {
      made = instruction.clone();
      made->mutateType(type);
      for (const auto &[use, operand] : zip(made->operands(), operands))
        use.set(operand);
      return ir.Insert(made);
    }
    if (const auto *comparison = dyn_cast<ConstrainedFPCmpIntrinsic>(call)) {
      if (Value *direct = compareQuietly(ir, *comparison, operands[0], operands[1]))
        return direct;
      made = ir.CreateIntrinsic(type, call->getIntrinsicID(), operands);
      cast<CallInst>(made)->setAttributes(call->getAttributes());
      return made;
    }
    const unsigned place = type->isVoidTy() ? 1 : 0;
    Type *moved = type->isVoidTy() ? operands[0]->getType() : type;
    const std::uint64_t offset = piece * function_.getDataLayout().getTypeStoreSize(moved);
    Value *address = ir.CreatePtrAdd(operands[place], ir.getInt64(offset));
    const Align alignment = commonAlignment(call->getParamAlign(place).valueOrOne(), offset);
    return type->isVoidTy() ? ir.CreateMaskedStore(operands[0], address, alignment, operands[2])
                            : ir.CreateMaskedLoad(type, address, alignment, operands[1], operands[2]);
  }

  Value *writeTest(IRBuilder<> &ir, Instruction &test, Value *mask) {
    Value *any = ir.CreateOr(pieces_.at(mask));
    Value *lanes = ir.CreateBitCast(ir.CreateIsNeg(any), ir.getIntNTy(lanesOf(any)));
    return isa<ICmpInst>(test) && cast<ICmpInst>(test).getPredicate() == CmpInst::ICMP_EQ
               ? ir.CreateIsNull(lanes)
               : ir.CreateIsNotNull(lanes);
  }

  /// The mask as a number with a bit for each lane.
  Value *writeBits(IRBuilder<> &ir, Value *mask) {
    Value *all = ir.getIntN(lanesOf(mask), 0);
    for (const auto &[index, piece] : enumerate(pieces_.at(mask))) {
      Value *own = ir.CreateBitCast(ir.CreateIsNeg(piece), ir.getIntNTy(lanesOf(piece)));
      all = ir.CreateOr(ir.CreateShl(ir.CreateZExt(own, all->getType()), index * lanesOf(piece)), all);
    }
    return all;
  }

  /// Returns what takes the instruction's place, or null if it stays.
  Value *split(Instruction &instruction) {
    IRBuilder<> ir(&instruction);
    if (Value *mask = testedMask(instruction))
      return pieces_.contains(mask) ? writeTest(ir, instruction, mask) : nullptr;
    if (isa<BitCastInst>(instruction) && instruction.getType()->isIntegerTy() &&
        pieces_.contains(instruction.getOperand(0)))
      return writeBits(ir, instruction.getOperand(0));
    const SmallVector<Value *> masks = masksOf(instruction);
    const auto *known = find_if(masks, [&](Value *each) { return bits_.contains(each); });
    if (known == masks.end())
      return nullptr;
    const unsigned bits = bits_.at(*known);
    Type *numbers = FixedVectorType::get(ir.getIntNTy(bits), registerBits_ / bits);
    auto *phi = dyn_cast<PHINode>(&instruction);
    Pieces pieces;
    for (unsigned piece = 0; piece < lanesOf(*known) * bits / registerBits_; ++piece) {
      Value *made =
          phi ? ir.CreatePHI(numbers, phi->getNumIncomingValues()) : writePiece(ir, instruction, piece, bits);
      pieces.push_back(isMask(made) ? ir.CreateSExt(made, numbers) : made);
    }
    if (instruction.getType()->isVoidTy())
      return pieces[0];
    if (phi) {
      phis_.push_back(phi);
      ir.SetInsertPoint(phi->getParent()->getFirstInsertionPt());
    }
    if (isMask(&instruction)) {
      pieces_[&instruction] = pieces;
      transform(pieces, pieces.begin(), [&](Value *each) { return ir.CreateIsNeg(each); });
    }
    return pieces.size() > 1 ? concatenateVectors(ir, pieces) : pieces[0];
  }

  void joinIncoming(PHINode &phi) {
    for (const auto &[piece, made] : enumerate(pieces_.at(&phi))) {
      auto &joined = *cast<PHINode>(made);
      for (const auto &[value, from] : zip(phi.incoming_values(), phi.blocks())) {
        IRBuilder<> ir(from->getTerminator());
        // A block that comes twice must bring one value.
        joined.addIncoming(is_contained(joined.blocks(), from) ? joined.getIncomingValueForBlock(from)
                                                               : pieceOf(ir, value, piece, bits_.at(&phi)),
                           from);
      }
    }
  }

  Function &function_;
  unsigned registerBits_;
  /// The width of the lanes of each mask that is split.
  DenseMap<const Value *, unsigned> bits_;
  DenseMap<const Value *, Pieces> pieces_;
  std::vector<PHINode *> phis_;
};

} // namespace

void splitMasks(Function &function, unsigned registerBits) {
  MaskSplitter(function, registerBits).run();
}

} // namespace looptune
