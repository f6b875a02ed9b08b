// The compile options of a request, and whether this machine can honour them.
#pragma once

#include "looptune/v1/service.pb.h"
#include "passes/ir/pipeline.h"

namespace looptune {

v1::Machine thisMachine(const std::string &cpuModel);

/// Also gives the module this machine's triple and data layout if it has none.
Pipeline makePipeline(llvm::Module &module, const v1::CompileOptions &options);

/// Sets one -mllvm option for the whole process. Returns false, and sets nothing, if it is not allowed.
bool setLlvmOption(const std::string &word);
void resetLlvmOption(const std::string &word);
bool unrollAndJamEnabled();

/// Whether this CPU has all of a list like `+a,+b`.
bool machineHas(std::string_view features);

/// Throws if the function may use instructions that this CPU lacks.
void requireRunnable(const llvm::Function &function, const Pipeline &pipeline);

} // namespace looptune
