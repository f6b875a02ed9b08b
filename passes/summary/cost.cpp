#include "passes/model/access.h"
#include "passes/summary/loop_model.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetTransformInfo.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr auto throughput = TargetTransformInfo::TCK_RecipThroughput;
constexpr unsigned widestWidth = 64;

/// Whether the instruction is loop control, an index or an address, which stay scalar at any width.
bool isBookkeeping(Instruction &instruction, ScalarEvolution &evolution) {
  if (instruction.isTerminator() || isa<GetElementPtrInst>(instruction))
    return true;
  Value *value = isa<ICmpInst>(instruction) ? instruction.getOperand(0) : &instruction;
  return evolution.isSCEVable(value->getType()) && isa<SCEVAddRecExpr>(evolution.getSCEV(value));
}

Type *elementOf(Instruction &instruction) {
  return isa<StoreInst, CmpInst>(instruction) ? instruction.getOperand(0)->getType() : instruction.getType();
}

bool isMaskable(Instruction &access, bool isConsecutive, const TargetTransformInfo &target) {
  Type *element = elementOf(access);
  return VectorType::isValidElementType(element) && isConsecutive &&
         target.isLegalMaskedLoad(FixedVectorType::get(element, 4), getLoadStoreAlignment(&access), 0);
}

InstructionCost costAt(unsigned width, Instruction &instruction, bool isConsecutive,
                       const TargetTransformInfo &target) {
  Type *element = elementOf(instruction);
  if (!VectorType::isValidElementType(element) ||
      (isa<CastInst>(instruction) && !VectorType::isValidElementType(instruction.getOperand(0)->getType())))
    return width;
  const auto widen = [&](Type *type) { return width > 1 ? FixedVectorType::get(type, width) : type; };
  const unsigned opcode = instruction.getOpcode();
  if (isa<LoadInst, StoreInst>(instruction))
    return isConsecutive
               ? target.getMemoryOpCost(opcode, widen(element), getLoadStoreAlignment(&instruction), 0)
               : width;
  // The cost is capped because LLVM overrates some operations, above all divisions, and then chooses badly.
  if (isa<BinaryOperator>(instruction))
    return std::min<InstructionCost>(
        target.getArithmeticInstrCost(opcode, widen(element), throughput, {},
                                      TargetTransformInfo::getOperandInfo(instruction.getOperand(1))),
        std::int64_t{8} * target.getNumberOfParts(widen(element)));
  if (isa<CastInst>(instruction))
    return target.getCastInstrCost(opcode, widen(element), widen(instruction.getOperand(0)->getType()),
                                   TargetTransformInfo::CastContextHint::None, throughput);
  return isa<PHINode>(instruction) ? 0 : target.getNumberOfParts(widen(element));
}

} // namespace

CostEstimate::CostEstimate(Loop &loop, ScalarEvolution &evolution, const TargetTransformInfo &target)
    : registerBits(target.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector).getFixedValue()),
      registers(target.getNumberOfRegisters(target.getRegisterClassForType(true))),
      atWidth(Log2_32(widestWidth) + 1, 1.0) {
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block) {
      ++instructions;
      if (isBookkeeping(instruction, evolution))
        continue;
      const unsigned bits = elementOf(instruction)->getScalarSizeInBits();
      const bool carried = isa<PHINode>(instruction) && block == loop.getHeader();
      if (bits >= 8 && (carried || isa<LoadInst, StoreInst>(instruction))) {
        narrowestBits = std::min(narrowestBits, bits);
        widestBits = std::max(widestBits, bits);
      }
      carriedBits += carried ? bits : 0;
      const bool isAccess = isa<LoadInst, StoreInst>(instruction);
      const Access access = isAccess ? Access::fromBase(instruction, loop, evolution) : Access();
      maskable &= !isAccess || isMaskable(instruction, access.direction() != 0, target);
      for (unsigned log = 0; log < atWidth.size(); ++log) {
        const InstructionCost cost = costAt(1U << log, instruction, access.direction() != 0, target);
        atWidth[log] += cost.isValid() ? static_cast<double>(cost.getValue()) : 1U << log;
      }
    }
  narrowestBits = std::min(narrowestBits, widestBits);
}

} // namespace looptune
