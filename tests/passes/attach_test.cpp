// Attaching a hint must give the metadata that clang gives for its pragma.
#include "passes/hint/spelling.h"
#include "passes/ir/attach.h"
#include "passes/ir/metadata.h"
#include "tests/support/kernels.h"

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>

namespace looptune {
namespace {

using Switch = Settings::Switch;
using Unroll = Settings::Unroll;

/// Written without the code under test. Distinct nodes are numbered as they first appear.
std::string spell(const llvm::Metadata *metadata, std::vector<const llvm::MDNode *> &distinct) {
  const auto *node = llvm::dyn_cast<llvm::MDNode>(metadata);
  std::string text;
  if (!node) {
    llvm::raw_string_ostream stream(text);
    metadata->print(stream);
    return text;
  }
  if (const auto *location = llvm::dyn_cast<llvm::DILocation>(node))
    return absl::StrCat("column ", location->getColumn());
  if (const auto known = std::ranges::find(distinct, node); known != distinct.end())
    return absl::StrCat("#", known - distinct.begin());
  if (node->isDistinct())
    distinct.push_back(node);
  for (const llvm::Metadata *operand : node->operands())
    absl::StrAppend(&text, spell(operand, distinct), " ");
  return "{" + text + "}";
}

std::string loopMetadataOf(const llvm::Function &function) {
  std::string text;
  std::vector<const llvm::MDNode *> distinct;
  for (const llvm::Instruction &instruction : llvm::instructions(function))
    for (const unsigned kind : {llvm::LLVMContext::MD_loop, llvm::LLVMContext::MD_access_group})
      if (const llvm::MDNode *node = instruction.getMetadata(kind))
        absl::StrAppend(&text, instruction.getOpcodeName(), " ", spell(node, distinct), "\n");
  return text;
}

/// Each entry is the hints of a nest's two loops.
void expectSameAsClang(const std::vector<std::array<Settings, 2>> &nests) {
  std::string plain;
  std::string hinted;
  for (std::size_t index = 0; index < nests.size(); ++index) {
    const auto source = [&](const std::string &outer, const std::string &inner) {
      return absl::StrCat("void f", index, "(int *a, int n, int i, int j) {\n", outer,
                          "\nwhile (i++ < n) {\n", inner, "\nfor (j = 0; j < n; j++) a[j]++;\n}\n}\n");
    };
    const auto pragma = [&](int loop) {
      return toPragma(toHint(nests[index].at(loop))).value_or("#error no pragma");
    };
    plain += source("", "");
    hinted += source(pragma(0), pragma(1));
  }
  llvm::LLVMContext context;
  const auto compile = [&](const std::string &source) {
    const std::string bitcode = runClang(
        source, {"-O3", "-gline-tables-only", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c"});
    llvm::SMDiagnostic problem;
    return llvm::parseIR(llvm::MemoryBufferRef(bitcode, ""), problem, context);
  };
  const auto ours = compile(plain);
  const auto clangs = compile(hinted);

  for (std::size_t index = 0; index < nests.size(); ++index) {
    const std::string name = absl::StrCat("f", index);
    llvm::Function &function = *ours->getFunction(name);
    const llvm::LoopInfo loops{llvm::DominatorTree(function)};
    for (const auto &[loop, settings] : llvm::zip(loops.getLoopsInPreorder(), nests[index])) {
      attachHint(*loop, toHint(settings));
      ASSERT_EQ(toLlvm(readHint(loop->getLoopID())), toLlvm(toHint(settings)));
    }
    ASSERT_EQ(loopMetadataOf(function), loopMetadataOf(*clangs->getFunction(name)))
        << "outer: " << toClauses(nests[index][0]) << ", inner: " << toClauses(nests[index][1]);
  }
}

template <typename T>
void multiply(std::vector<Settings> &all, T Settings::*member, std::initializer_list<T> values) {
  for (std::size_t index = 0, count = all.size(); index < count; ++index)
    for (const T value : values)
      all.emplace_back(Settings(all[index])).*member = value;
}

TEST(Attach, EqualsClangForEveryCombinationOfClauses) {
  std::vector<Settings> all(1);
  multiply(all, &Settings::vectorize, {Switch::On, Switch::Off});
  multiply(all, &Settings::ivdep, {true});
  multiply(all, &Settings::width, {1U, 8U});
  multiply(all, &Settings::interleave, {1U, 4U});
  multiply(all, &Settings::predicate, {Switch::On, Switch::Off});
  multiply(all, &Settings::distribute, {Switch::On, Switch::Off});
  multiply(all, &Settings::unroll, {Unroll::On, Unroll::Off, Unroll::Full});
  multiply(all, &Settings::unrollCount, {3U});
  std::vector<std::array<Settings, 2>> nests;
  for (const Settings &each : all)
    if ((each.vectorize != Switch::Off || (each.width == 0 && !each.ivdep)) &&
        (each.unroll == Unroll::Unset || each.unrollCount == 0))
      nests.push_back({Settings(), each});
  ASSERT_GT(nests.size(), 1000U);
  expectSameAsClang(nests);
}

TEST(Attach, EqualsClangForEveryCount) {
  std::vector<std::array<Settings, 2>> nests;
  for (unsigned width = 1; width <= 64; width *= 2)
    for (unsigned interleave = 1; interleave <= 16; interleave *= 2)
      nests.push_back({Settings(), {.width = width, .interleave = interleave}});
  for (unsigned count = 2; count <= 32; ++count)
    nests.push_back({Settings{.unrollCount = count}, {.unrollCount = count}});
  expectSameAsClang(nests);
}

TEST(Attach, EqualsClangForAJamWithEachInnerHintThatTheSearchPairsItWith) {
  std::vector<std::array<Settings, 2>> nests;
  for (unsigned jam = 2; jam <= 32; ++jam)
    for (const Settings &inner :
         {Settings(), Settings{.unroll = Unroll::Off}, Settings{.vectorize = Switch::Off, .interleave = 1},
          Settings{.vectorize = Switch::Off, .interleave = 1, .unroll = Unroll::Off}})
      nests.push_back({Settings{.jam = jam}, inner});
  nests.push_back({Settings{.unrollCount = 2, .jam = 4}, {}});
  expectSameAsClang(nests);
}

} // namespace
} // namespace looptune
