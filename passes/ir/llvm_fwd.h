// The LLVM classes and the basic types that the headers under passes/ name in their declarations.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// NOLINTBEGIN(bugprone-forward-declaration-namespace): Protobuf has classes of the same names.
namespace llvm {
class AAResults;
class Argument;
class BasicBlock;
class CallBase;
class DataLayout;
struct DiagnosticHandler;
class DICompositeType;
class DIScope;
class DIType;
class DominatorTree;
class Function;
class GlobalValue;
class GlobalVariable;
class Instruction;
class LLVMContext;
class Loop;
class LoopInfo;
class MDNode;
class Metadata;
class Module;
class PHINode;
class ScalarEvolution;
class SCEV;
class StructType;
class TargetLibraryInfo;
class TargetMachine;
class TargetTransformInfo;
class Triple;
class Type;
class Value;
} // namespace llvm
// NOLINTEND(bugprone-forward-declaration-namespace)
