#include "client/toolchain/compilation.h"
#include "client/toolchain/compiler_command.h"
#include "client/toolchain/flags.h"
#include "support/files.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

using Kind = CompilerCommand::Kind;
using testing::ElementsAre;

CompilerCommand commandOf(std::string_view text) {
  return CompilerCommand::parse(splitCommand(text), "/build");
}

TEST(CompilerCommand, TheValueOfAnOptionIsNoInput) {
  const CompilerCommand command = commandOf("cc -include a.c -MT b.c -Xclang c.c -c ../d.cpp -o x/d.o");
  EXPECT_EQ(command.kind, Kind::Compile);
  EXPECT_THAT(command.sources, ElementsAre(8));
  EXPECT_EQ(command.output(8), "/build/x/d.o");
}

TEST(CompilerCommand, EverySpellingThatClangKnowsIsRead) {
  for (const char *flags :
       {"--include pre.h", "--imacros m.h", "-isystem-after x.c", "--define-macro A.c", "-Xarch_x86 a.c",
        "-iwithprefix p.c", "-dependency-file d.c", "-sectalign a.c b.c c.c"}) {
    const CompilerCommand command = commandOf(std::string("cc --compile m.cppm --output=x.o ") + flags);
    EXPECT_EQ(command.kind, Kind::Compile) << flags;
    EXPECT_THAT(command.sources, ElementsAre(2)) << flags;
    EXPECT_THAT(command.otherInputs, testing::IsEmpty()) << flags;
    EXPECT_EQ(command.output(2), "/build/x.o");
  }
}

TEST(CompilerCommand, TheCompilerIsFoundBehindAnyLauncher) {
  for (const auto &[text, index] : {std::pair("cmake -E env CC=clang /usr/bin/clang-22 -c a.c", 4U),
                                    std::pair("ccache max_size=1G x86_64-linux-gnu-g++-12 a.cpp", 2U),
                                    std::pair("taskset -c 0 clang++ a.cpp", 3U),
                                    std::pair("env X=Y ccache mycc -x c++ -I flang -o gcc a.c", 3U)})
    EXPECT_EQ(findCompiler(splitCommand(text)), index) << text;
}

TEST(Compilation, AnOptimisedEntryOfTheDatabaseIsPreferred) {
  const ScratchFolder folder;
  writeFile(folder.path() / "a.c", "");
  writeFile(folder.path() / "compile_commands.json", R"([
    {"directory": ".", "file": "a.c", "command": "cc -g -c a.c"},
    {"directory": ".", "file": "a.c", "command": "env X=1 cc -O3 --include a.c --output a.o -c a.c"},
    {"directory": ".", "file": "a.c", "command": "cc -Os -c a.c"}])");
  EXPECT_THAT(Compilation::find(folder.path() / "a.c", {}).flags, ElementsAre("-O3", "--include", "a.c"));
}

TEST(CompilerCommand, OutputsHaveTheCompilersDefaults) {
  EXPECT_EQ(commandOf("cc -c src/a.c src/b.c").output(3), "/build/b.o");
  EXPECT_EQ(commandOf("cc a.c").output(), "/build/a.out");
  EXPECT_EQ(commandOf("cc a.o -oapp").output(), "/build/app");
}

TEST(CompilerCommand, ALinkMayCompileToo) {
  const CompilerCommand command = commandOf("cc a.c -x c++ b.txt -x none c.o -l m -lz");
  EXPECT_EQ(command.kind, Kind::Link);
  EXPECT_THAT(command.sources, ElementsAre(1, 4));
  EXPECT_THAT(command.otherInputs, ElementsAre(7, 8, 10));
}

TEST(CompilerCommand, AnArchiveIsFoundAmongTheLinkersOwnWords) {
  const CompilerCommand command = commandOf("cc -Wl,--whole-archive,libw.a,--no-whole-archive");
  ASSERT_THAT(command.otherInputs, ElementsAre(4));
  EXPECT_EQ(command.words[4], "libw.a");
}

TEST(CompilerCommand, WhatMakesNoCodeOfCOrCppIsLeftAlone) {
  for (const char *text :
       {"cc --version", "cc -E a.c", "cc -MM a.c", "cc -c a.S", "cc -x c++-header a.cpp -o a.pch",
        "cc all.h -o all.pch", "cc -Xclang -emit-pch -c a.cxx", "cc -Wl,--version"})
    EXPECT_EQ(commandOf(text).kind, Kind::Other) << text;
}

TEST(CompilerCommand, ResponseFilesAreReadAtOnce) {
  const ScratchFolder folder;
  writeFile(folder.path() / "outer", "-c @inner\n'my file.c'");
  writeFile(folder.path() / "inner", "-O2");
  EXPECT_THAT(CompilerCommand::parse({"cc", "@outer", "@missing"}, folder.path()).words,
              ElementsAre("cc", "-c", "-O2", "my file.c", "@missing"));
}

TEST(CompilerCommand, OnlyLldTakesThePluginAndTheLastFlagCounts) {
  EXPECT_TRUE(commandOf("cc -flto=thin -fuse-ld=lld a.o").canLoadPluginAtLink());
  EXPECT_FALSE(commandOf("cc -flto=thin -fuse-ld=lld -fuse-ld=gold a.o").canLoadPluginAtLink());
  EXPECT_FALSE(commandOf("cc -flto -fno-lto -fuse-ld=lld a.o").canLoadPluginAtLink());
}

} // namespace
} // namespace looptune
