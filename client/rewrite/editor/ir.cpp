#include "client/rewrite/editor/editor.h"
#include "passes/hint/spelling.h"
#include "passes/ir/attach.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/AsmParser/AsmParserContext.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/AsmParser/SlotMapping.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace looptune::edit {
namespace {

/// A hint goes on every copy of its loop, as it did when it was timed. The catalog finds the copies, but it
/// stamps the module, so it is made of a clone.
void attachWishes(Module &module, const std::vector<Wish> &wishes) {
  const std::unique_ptr<Module> stamped = CloneModule(module);
  const LoopCatalog catalog(*stamped);
  std::map<LoopKey, Hint> hints;
  for (const Function &function : *stamped)
    for (const LoopSite &site : catalog.sitesIn(function))
      for (const Wish &wish : wishes)
        if (wish.loop == site.name)
          hints[site.key] = parseLlvm(wish.metadata);
  if (hints.empty())
    throw std::runtime_error("the loops are not in the file");
  for (const auto &[function, twin] : zip(module, *stamped)) {
    if (function.isDeclaration())
      continue;
    const LoopInfo loops{DominatorTree(function)};
    for (const auto &[loop, site] : zip(loops.getLoopsInPreorder(), catalog.sitesIn(twin)))
      if (hints.contains(site.key))
        attachHint(*loop, hints.at(site.key));
  }
}

/// Numbers and writes the nodes that the text lacks.
class NewNodes {
public:
  explicit NewNodes(const SlotMapping &slots) {
    for (const auto &[number, node] : slots.MetadataNodes) {
      numbers_.try_emplace(node.get(), number);
      next_ = number + 1;
    }
  }

  std::string nameOf(const Metadata *metadata) {
    const auto *node = dyn_cast_or_null<MDNode>(metadata);
    if (!node) {
      std::string operand;
      raw_string_ostream stream(operand);
      metadata ? metadata->printAsOperand(stream) : void(stream << "null");
      return operand;
    }
    const auto [known, isNew] = numbers_.try_emplace(node, next_);
    const std::string name = "!" + std::to_string(known->second);
    if (isNew) {
      ++next_;
      std::string operands;
      for (const Metadata *operand : node->operands())
        operands += (operands.empty() ? "" : ", ") + nameOf(operand);
      text += name + " = " + (node->isDistinct() ? "distinct " : "") + "!{" + operands + "}\n";
    }
    return name;
  }

  std::string text;

private:
  std::map<const MDNode *, unsigned> numbers_;
  unsigned next_ = 0;
};

std::string annotateText(const MemoryBuffer &buffer, const std::vector<Wish> &wishes) {
  constexpr std::array<std::pair<unsigned, const char *>, 2> kinds{
      {{LLVMContext::MD_loop, "llvm.loop"}, {LLVMContext::MD_access_group, "llvm.access.group"}}};
  LLVMContext context;
  SMDiagnostic problem;
  SlotMapping slots;
  AsmParserContext places;
  const std::unique_ptr<Module> module =
      parseAssembly(buffer, problem, context, &slots, [](auto...) { return std::nullopt; }, &places);
  if (!module)
    throw std::runtime_error(problem.getMessage().str());
  NewNodes nodes(slots);
  std::map<std::pair<const Instruction *, unsigned>, const MDNode *> before;
  for (const Function &function : *module)
    for (const Instruction &instruction : instructions(function))
      for (const auto &[kind, name] : kinds)
        if (const MDNode *node = instruction.getMetadata(kind))
          before[{&instruction, kind}] = node;
  attachWishes(*module, wishes);

  SmallVector<StringRef> split;
  buffer.getBuffer().split(split, '\n');
  std::vector<std::string> lines(split.begin(), split.end());
  for (const Function &function : *module)
    for (const Instruction &instruction : instructions(function))
      for (const auto &[kind, name] : kinds) {
        const MDNode *node = instruction.getMetadata(kind);
        if (!node || node == before[{&instruction, kind}])
          continue;
        const std::optional<FileLocRange> place = places.getInstructionLocation(&instruction);
        if (!place)
          throw std::runtime_error(
              "an instruction of the loop is of an older form, which cannot be edited in place");
        std::string &line = lines.at(place->End.Line);
        const std::size_t end = std::min(line.find(';', place->End.Col), line.find_last_not_of("\r \t") + 1);
        const std::size_t code = line.find_last_not_of(" \t", end - 1) + 1;
        line = Regex(std::string(", *!") + name + " +![0-9]+").sub("", line.substr(0, code)) + ", !" + name +
               " " + nodes.nameOf(node) + line.substr(code);
      }
  std::string text = join(lines, "\n");
  text.append(text.ends_with('\n') ? "" : "\n").append(nodes.text);
  if (LLVMContext fresh; !parseAssemblyString(text, problem, fresh))
    throw std::runtime_error("the edited text would not be valid: " + problem.getMessage().str());
  return text;
}

} // namespace

std::string annotateIr(const std::string &file, const std::vector<Wish> &wishes) {
  const auto buffer = MemoryBuffer::getFile(file);
  if (!buffer)
    throw std::runtime_error(buffer.getError().message());
  if (const auto bytes = arrayRefFromStringRef((*buffer)->getBuffer());
      !isBitcode(bytes.begin(), bytes.end()))
    return annotateText(**buffer, wishes);
  LLVMContext context;
  SMDiagnostic problem;
  const std::unique_ptr<Module> module = parseIR(**buffer, problem, context);
  if (!module)
    throw std::runtime_error(problem.getMessage().str());
  attachWishes(*module, wishes);
  std::string bytes;
  raw_string_ostream stream(bytes);
  WriteBitcodeToFile(*module, stream);
  return bytes;
}

} // namespace looptune::edit
