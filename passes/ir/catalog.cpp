#include "passes/ir/catalog.h"

#include "passes/formats/listing.h"
#include "passes/hint/settings.h"
#include "passes/ir/metadata.h"
#include "passes/ir/rust.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <filesystem>

using namespace llvm;

namespace looptune {
namespace {

/// A key is stored as a line number from here up. No source file is this long.
constexpr unsigned firstKeyLine = 2 * markLines;

/// Gives a function the least debug information that lets its loops have locations.
void addSubprogram(Function &function, DICompileUnit *&unit) {
  DIBuilder builder(*function.getParent(), true, unit);
  // The verifier rejects a unit whose file has no name.
  if (!unit)
    unit =
        builder.createCompileUnit(DISourceLanguageName(dwarf::DW_LANG_C), builder.createFile("<unknown>", ""),
                                  "", true, "", 0, "", DICompileUnit::NoDebug);
  DISubprogram *subprogram = builder.createFunction(
      unit, "", "", unit->getFile(), 0, builder.createSubroutineType(builder.getOrCreateTypeArray({})), 0,
      DINode::FlagZero, DISubprogram::SPFlagDefinition);
  builder.finalizeSubprogram(subprogram);
  function.setSubprogram(subprogram);
  for (Instruction &instruction : instructions(function))
    instruction.setDebugLoc(DILocation::get(function.getContext(), 0, 0, subprogram));
}

/// Replaces the start location, also in the follow-ups that repeat it.
SmallVector<Metadata *> restamp(const MDNode &node, const DILocation *start, DILocation *stamp) {
  SmallVector<Metadata *> out;
  for (Metadata *operand : node.operands()) {
    if (operand == start)
      out.push_back(stamp);
    else if (const auto *tuple = dyn_cast_or_null<MDTuple>(operand);
             tuple && tuple->isUniqued() && isFollowupKey(propertyKey(tuple)))
      out.push_back(MDNode::get(node.getContext(), restamp(*tuple, start, stamp)));
    else if (operand != &node)
      out.push_back(operand);
  }
  return out;
}

bool isMadeBy(const Module &module, StringRef compiler) {
  const NamedMDNode *producers = module.getNamedMetadata("llvm.ident");
  return producers && any_of(producers->operands(), [&](const MDNode *each) {
           return StringRef(propertyKey(each)).contains(compiler);
         });
}

} // namespace

void stampKey(Loop &loop, LoopKey key) {
  const DILocation *start = loop.getStartLoc();
  const Function &function = *loop.getHeader()->getParent();
  DILocation *stamp = DILocation::get(function.getContext(), firstKeyLine + key, 0, function.getSubprogram());
  SmallVector<Metadata *> properties;
  if (const MDNode *old = loop.getLoopID())
    properties = restamp(*old, start, stamp);
  if (!is_contained(properties, stamp))
    properties.insert(properties.begin(), stamp);
  if (all_of(properties, IsaPred<DILocation>))
    properties.push_back(MDNode::get(function.getContext(), MDString::get(function.getContext(), keyedKey)));
  loop.setLoopID(makeLoopId(function.getContext(), properties));
}

LoopCatalog::LoopCatalog(Module &module) {
  // A macro can put several loops at one place, so a count tells them apart.
  using Place = std::tuple<std::string, unsigned, unsigned>;
  std::map<std::pair<Place, unsigned>, LoopKey> keys;
  DICompileUnit *madeUpUnit = nullptr;
  unsigned placeless = 0;

  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    const LoopInfo loops{DominatorTree(function)};
    if (!loops.empty() && !function.getSubprogram())
      addSubprogram(function, madeUpUnit);

    std::map<Place, unsigned> seen;
    for (Loop *loop : loops.getLoopsInPreorder()) {
      const Loop::LocRange range = loop->getLocRange();
      const DILocation *start = usersStartOf(*loop);
      LoopSite site{.name = function.getName().str() + ":" + std::to_string(sites_[&function].size()),
                    .written = readHint(loop->getLoopID())};
      if (start && start->getLine() > 0 && start->getLine() < markLines) {
        site.file = pathOf(*start->getScope());
        site.line = start->getLine();
        site.column = start->getColumn();
        site.lastLine = range.getEnd() ? std::max(site.line, range.getEnd().getLine()) : site.line;
      }
      const Place place{site.file, site.line, site.column};
      // flang has no macros, but makes two versions of a loop that both get its directives.
      const unsigned atPlace = isFortran(module) ? loop->getLoopDepth() : seen[place]++;
      // In Rust, which has no pragmas, one loop of the library may be both an outer and an inner one.
      const unsigned count = site.line > 0 && !isRust(module) ? atPlace : placeless++;
      const LoopKey marked = keyOf(*loop).value_or(0);
      site.key = marked >= firstMark ? marked : keys.try_emplace({place, count}, keys.size()).first->second;
      if (const Loop *parent = loop->getParentLoop())
        site.parent = keyOf(*parent);
      stampKey(*loop, site.key);
      sites_[&function].push_back(std::move(site));
    }
  }
}

std::span<const LoopSite> LoopCatalog::sitesIn(const Function &function) const {
  const auto found = sites_.find(&function);
  return found == sites_.end() ? std::span<const LoopSite>() : found->second;
}

std::optional<LoopKey> keyAtLine(unsigned line) {
  return line >= firstKeyLine ? std::optional(line - firstKeyLine) : std::nullopt;
}

std::optional<LoopKey> keyOf(const Loop &loop) {
  const DebugLoc start = loop.getStartLoc();
  return start ? keyAtLine(start.getLine()) : std::nullopt;
}

bool isFortran(const Module &module) {
  return isMadeBy(module, "flang version");
}

bool isRust(const Module &module) {
  return isMadeBy(module, "rustc version");
}

std::string pathOf(const DIScope &scope) {
  return (std::filesystem::path(scope.getDirectory().str()) / scope.getFilename().str()).string();
}

void forEachLoop(Function &function, function_ref<void(Loop &)> visit) {
  if (function.isDeclaration())
    return;
  const LoopInfo loops{DominatorTree(function)};
  for (Loop *loop : loops.getLoopsInPreorder())
    visit(*loop);
}

void forEachKeyedLoop(Function &function, const std::function<void(Loop &, LoopKey)> &visit) {
  forEachLoop(function, [&](Loop &loop) {
    if (const auto key = keyOf(loop))
      visit(loop, *key);
  });
}

} // namespace looptune
