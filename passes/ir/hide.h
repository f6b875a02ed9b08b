#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/TargetSelect.h>

namespace looptune {

/// The integer or pointer again, through empty assembly, so that LLVM knows nothing of it.
inline llvm::CallInst *hide(llvm::IRBuilder<> &ir, llvm::Value *value, bool staysInPlace = false) {
  llvm::InitializeNativeTargetAsmParser();
  llvm::FunctionType *type = llvm::FunctionType::get(value->getType(), {value->getType()}, false);
  llvm::CallInst *hidden = ir.CreateCall(llvm::InlineAsm::get(type, "", "=r,0", staysInPlace), {value});
  hidden->setDoesNotThrow();
  return hidden;
}

} // namespace looptune
