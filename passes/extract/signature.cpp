#include "passes/extract/signature.h"

#include "passes/extract/kernel.h"
#include "passes/ir/catalog.h"
#include "passes/source/source_names.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

using Way = Signature::Passing::Way;

/// The part of a source parameter that an IR argument carries.
struct Origin {
  const DILocalVariable *variable = nullptr;
  std::uint64_t offset = 0;
  bool byAddress = false;
};

const DbgVariableRecord *parameterAt(const Value &address) {
  for (const DbgVariableRecord *record : findDVRDeclares(const_cast<Value *>(&address)))
    if (record->getVariable()->isParameter() && !record->getDebugLoc().getInlinedAt())
      return record;
  return nullptr;
}

/// Clang stores each argument into its parameter's stack slot, at times by way of a temporary.
std::optional<Origin> originOf(const Value &argument, const DataLayout &layout) {
  if (const DbgVariableRecord *record = parameterAt(argument))
    return Origin{record->getVariable(), 0, true};
  for (const User *user : argument.users()) {
    if (isa<ZExtInst>(user))
      return originOf(*user, layout);
    const auto *store = dyn_cast<StoreInst>(user);
    if (!store || store->getValueOperand() != &argument)
      continue;
    APInt offset(layout.getIndexSizeInBits(0), 0);
    const Value *slot = store->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true);
    const DbgVariableRecord *record = parameterAt(*slot);
    for (const User *other : slot->users())
      if (const auto *copy = dyn_cast<MemCpyInst>(other); !record && copy && copy->getSource() == slot)
        record = parameterAt(*copy->getDest());
    if (record)
      return Origin{record->getVariable(), offset.getZExtValue(), record->getExpression()->startsWithDeref()};
  }
  return std::nullopt;
}

/// In IR that was optimised already, an argument can only be a whole parameter.
const DILocalVariable *wholeParameter(const Argument &argument) {
  SmallVector<DbgVariableRecord *> records;
  findDbgValues(const_cast<Argument *>(&argument), records);
  for (const DbgVariableRecord *record : records)
    if (record->getVariable()->isParameter() && record->getExpression()->getNumElements() == 0 &&
        !record->getDebugLoc().getInlinedAt())
      return record->getVariable();
  return nullptr;
}

Shape::Use useOf(const Argument &argument) {
  if (!argument.getType()->isPointerTy() || argument.getArgNo() == 0)
    return Shape::Use::Unknown;
  const PointerUse own(argument);
  const bool meets = own.meets(PointerUse(*argument.getParent()->getArg(argument.getArgNo() - 1)));
  if (own.firstAccess)
    // A comparison is ambiguous: it may test two arrays for overlap, or bound a range read from its end.
    return meets ? Shape::Use::Unknown : Shape::Use::AsArray;
  return meets ? Shape::Use::AsEnd : Shape::Use::Unknown;
}

/// flang tests `present` by comparing the argument's address with 0.
bool isTestedForPresence(const Argument &argument) {
  return any_of(argument.users(), [](const User *address) {
    return isa<PtrToIntInst>(address) && any_of(address->users(), [](const User *each) {
             return isa<ICmpInst>(each) && isa<ConstantInt>(each->getOperand(1));
           });
  });
}

const DIType *resultTypeOf(const Function &function) {
  const DISubprogram *source = function.getSubprogram();
  return source && source->getType() && source->getType()->getTypeArray().size() > 0
             ? source->getType()->getTypeArray()[0]
             : nullptr;
}

Signature::EmptyVariants emptyVariantsOf(const Function &entry) {
  const auto *type = dyn_cast_or_null<DICompositeType>(resultTypeOf(entry));
  const auto *variants =
      type && type->getElements().size() == 1 ? dyn_cast<DICompositeType>(type->getElements()[0]) : nullptr;
  const auto *pair = dyn_cast<StructType>(entry.getReturnType());
  if (!variants || !variants->getDiscriminator() || !pair || pair->getNumElements() != 2)
    return {};
  Signature::EmptyVariants empty{.tagAt = variants->getDiscriminator()->getOffsetInBits() == 0 ? 0U : 1U};
  for (const DINode *node : variants->getElements()) {
    const auto *variant = dyn_cast<DIDerivedType>(node);
    const auto *fields = variant ? dyn_cast_or_null<DICompositeType>(variant->getBaseType()) : nullptr;
    if (const auto *tag = fields ? dyn_cast_or_null<ConstantInt>(variant->getDiscriminantValue()) : nullptr;
        tag && fields->getElements().empty())
      empty.tags.push_back(tag->getLimitedValue());
  }
  return empty;
}

Value *withoutUnusedPayload(IRBuilder<> &ir, Value *result, const Signature::EmptyVariants &empty) {
  for (const std::uint64_t number : empty.tags) {
    Value *tag = ir.CreateExtractValue(result, empty.tagAt);
    Value *payload = ir.CreateExtractValue(result, 1 - empty.tagAt);
    Value *isEmpty =
        ir.CreateICmpEQ(tag->getType()->isPointerTy() ? ir.CreatePtrToInt(tag, ir.getInt64Ty())
                                                      : ir.CreateZExtOrTrunc(tag, ir.getInt64Ty()),
                        ir.getInt64(number));
    result = ir.CreateInsertValue(
        result, ir.CreateSelect(isEmpty, Constant::getNullValue(payload->getType()), payload),
        1 - empty.tagAt);
  }
  return result;
}

void collectPaths(const Shape &shape, const std::string &path, std::vector<const Shape *> &open,
                  std::vector<std::string> &paths) {
  constexpr std::size_t deepest = 16;
  constexpr std::size_t most = 2000;
  if (is_contained(open, &shape) || open.size() > deepest || paths.size() > most)
    return;
  open.push_back(&shape);
  if (!path.empty() && shape.kind != Shape::Kind::Opaque && !is_contained(paths, path))
    paths.push_back(path);
  if (shape.element)
    collectPaths(*shape.element, path, open, paths);
  for (const Field &field : shape.fields) {
    if (field.role == Field::Role::End)
      paths.push_back(joinPath(joinPath(path, field.name), "size"));
    else if (!field.isDerived())
      collectPaths(*field.shape, joinPath(path, field.name), open, paths);
  }
  open.pop_back();
}

} // namespace

Signature::Signature(const Function &entry, Shapes &shapes, const CallFacts &facts)
    : emptyVariants(emptyVariantsOf(entry)), isRust(looptune::isRust(*entry.getParent())) {
  constexpr std::uint64_t slotAlignment = 64;
  const DataLayout &layout = entry.getDataLayout();
  const std::vector<const GlobalValue *> reached = reachableFrom(entry);
  std::vector<const Function *> functions;
  for (const GlobalValue *global : make_filter_range(reached, IsaPred<Function>))
    functions.push_back(cast<Function>(global));
  shapes.noteUsesIn(functions);
  Shape &fields = shapes.make({.kind = Shape::Kind::Struct});
  frame = &fields;
  result = &shapes.of(*entry.getReturnType(), layout);

  std::map<const DILocalVariable *, std::uint64_t> offsets;
  for (const Argument &argument : entry.args()) {
    if (Type *returned = argument.getParamStructRetType()) {
      // rustc calls it an array of bytes, padding included.
      const DIType *declared = isRust ? resultTypeOf(entry) : nullptr;
      result = declared ? &shapes.of(declared) : &shapes.of(*returned, layout);
      arguments.push_back({.way = Way::Result});
      continue;
    }
    Origin origin =
        originOf(argument, layout).value_or(Origin{wholeParameter(argument), 0, argument.hasByValAttr()});
    Type *type = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
    const Shape *shape = origin.variable ? &shapes.of(origin.variable->getType()) : nullptr;
    if (!shape || (shape->kind == Shape::Kind::Pointer && shape->element == &shapes.of(nullptr)))
      shape = &shapes.of(*type, layout, &argument);
    // Fortran passes an explicit-shape array, or a string, as the address of its first element.
    const bool fortran = isFortran(*entry.getParent());
    if (fortran && origin.byAddress && origin.variable &&
        (isa<DIStringType>(origin.variable->getType()) ||
         (shape->kind == Shape::Kind::Array && isa<DICompositeType>(origin.variable->getType())))) {
      shape = &shapes.make({.kind = Shape::Kind::Pointer,
                            .size = sizeof(void *),
                            .element = shape->element ? shape->element : &shapes.of(nullptr)});
      origin.byAddress = false;
    }
    std::string name = (origin.variable ? origin.variable->getName() : argument.getName()).str();
    if (name.empty())
      name = "arg" + std::to_string(argument.getArgNo());

    if (!origin.variable || !offsets.contains(origin.variable)) {
      offsets[origin.variable] = fields.size;
      fields.addField(name, fields.size, *shape, useOf(argument));
      if (facts.constants.contains(argument.getArgNo()))
        fields.fields.back().role = Field::Role::Fixed;
      fields.size += alignTo(std::max<std::uint64_t>(shape->size, 1), slotAlignment);
    }
    arguments.push_back(
        {.way = origin.byAddress ? Way::Address : Way::Value,
         .offset = offsets[origin.variable] + origin.offset,
         .pointer = shape->kind == Shape::Kind::Pointer || (fortran && argument.hasNoAliasAttr()) ||
                            (isRust && argument.getType()->isPointerTy())
                        ? name
                        : "",
         .restricted = argument.hasNoAliasAttr() || facts.apart.contains(argument.getArgNo())});
    if (fortran && origin.byAddress && isTestedForPresence(argument)) {
      arguments.back().presence = fields.size;
      fields.addField("present(" + name + ")", fields.size,
                      shapes.make({.kind = Shape::Kind::Bool, .size = 1, .name = "logical"}));
      fields.size += slotAlignment;
    }
  }

  for (const GlobalValue *global : reached) {
    const auto *variable = dyn_cast<GlobalVariable>(global);
    // The prefixes are those of the C++ runtime's own data: guards, type information, virtual tables.
    if (!variable || (variable->isConstant() && !variable->isDeclaration()) || !variable->hasName() ||
        variable->getName().starts_with("_ZG") || variable->getName().starts_with("_ZT") ||
        variable->getName().starts_with("__"))
      continue;
    const Shape &shape = shapes.of(*variable);
    globals.push_back({sourceName(*variable), variable->getName().str(), &shape, shape.size,
                       !variable->isDeclaration(), variable->isConstant()});
  }
}

std::vector<std::string> Signature::paths() const {
  std::vector<std::string> paths;
  std::vector<const Shape *> open;
  collectPaths(*frame, "", open, paths);
  for (const Global &global : globals)
    collectPaths(*global.shape, global.name, open, paths);
  return paths;
}

const Field *Signature::numberIn(unsigned argument) const {
  const Passing &passing = arguments.at(argument);
  const auto found = std::ranges::find(frame->fields, passing.offset, &Field::offset);
  return passing.way == Way::Value && found != frame->fields.end() && found->shape->isNumber() &&
                 found->shape->size <= sizeof(std::uint64_t)
             ? &*found
             : nullptr;
}

void defineCaller(Function &entry, const Signature &signature) {
  LLVMContext &context = entry.getContext();
  IRBuilder<> ir(context);
  Type *pointer = ir.getPtrTy();
  Type *count = ir.getInt64Ty();
  Function *caller =
      Function::Create(FunctionType::get(ir.getVoidTy(), {pointer, pointer, count, count, pointer}, false),
                       GlobalValue::ExternalLinkage, callerSymbol, entry.getParent());
  caller->setUWTableKind(UWTableKind::Default);
  // Vector arguments travel in the registers that these allow.
  for (const char *name : {"target-cpu", "target-features", "min-legal-vector-width"})
    if (entry.hasFnAttribute(name))
      caller->addFnAttr(entry.getFnAttribute(name));
  Value *result = caller->getArg(4);

  BasicBlock *start = BasicBlock::Create(context, "", caller);
  BasicBlock *eachPass = BasicBlock::Create(context, "", caller);
  BasicBlock *eachFrame = BasicBlock::Create(context, "", caller);
  BasicBlock *passDone = BasicBlock::Create(context, "", caller);
  BasicBlock *done = BasicBlock::Create(context, "", caller);
  const auto beginLoop = [&](BasicBlock *from, BasicBlock *header) {
    ir.SetInsertPoint(from);
    ir.CreateBr(header);
    ir.SetInsertPoint(header);
    PHINode *index = ir.CreatePHI(count, 2);
    index->addIncoming(ir.getInt64(0), from);
    return index;
  };
  const auto endLoop = [&](PHINode *index, Value *limit, BasicBlock *after) {
    Value *next = ir.CreateAdd(index, ir.getInt64(1));
    index->addIncoming(next, ir.GetInsertBlock());
    ir.CreateCondBr(ir.CreateICmpULT(next, limit), index->getParent(), after);
    ir.SetInsertPoint(after);
  };

  PHINode *pass = beginLoop(start, eachPass);
  PHINode *index = beginLoop(eachPass, eachFrame);
  Value *frame = ir.CreateLoad(pointer, ir.CreateGEP(pointer, caller->getArg(1), index));
  SmallVector<Value *> values;
  for (const auto &[argument, passing] : zip(entry.args(), signature.arguments)) {
    Value *address =
        passing.way == Way::Result ? result : ir.CreatePtrAdd(frame, ir.getInt64(passing.offset));
    if (passing.presence) {
      Value *flag = ir.CreateLoad(ir.getInt8Ty(), ir.CreatePtrAdd(frame, ir.getInt64(*passing.presence)));
      address = ir.CreateSelect(ir.CreateIsNotNull(flag), address, Constant::getNullValue(pointer));
    }
    values.push_back(passing.way == Way::Value ? ir.CreateAlignedLoad(argument.getType(), address, Align(1))
                                               : address);
  }
  CallInst *call = ir.CreateCall(entry.getFunctionType(), caller->getArg(0), values);
  call->setCallingConv(entry.getCallingConv());
  call->setAttributes(entry.getAttributes().removeFnAttributes(context));
  if (!call->getType()->isVoidTy())
    ir.CreateAlignedStore(withoutUnusedPayload(ir, call, signature.emptyVariants), result, Align(1));
  endLoop(index, caller->getArg(2), passDone);
  endLoop(pass, caller->getArg(3), done);
  ir.CreateRetVoid();
}

} // namespace looptune
