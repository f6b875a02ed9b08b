#include "client/cli/values.h"
#include "client/toolchain/driver.h"
#include "support/command_error.h"
#include "support/files.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Values, ListsMultiplyIntoWorkloads) {
  const std::vector<v1::Workload> workloads = parseWorkloads({"n=16,256", "p->x=-1.5..2", "k=1,2,3"});
  ASSERT_EQ(workloads.size(), 6U);
  EXPECT_EQ(workloads[5].ShortDebugString(), R"(arguments { name: "n" constant: "256" } )"
                                             R"(arguments { name: "p.x" range { low: "-1.5" high: "2" } } )"
                                             R"(arguments { name: "k" constant: "3" })");
}

TEST(Values, NameWhatIsWrong) {
  const auto refuses = [](const Words &options, const char *message) {
    EXPECT_THAT([&] { parseWorkloads(options); }, ThrowsMessage<CommandError>(HasSubstr(message)));
  };
  refuses({"n"}, "expected NAME=VALUE");
  refuses({"n=4k"}, "'4k' is not a number");
  refuses({"n="}, "'' is not a number");
  refuses({"n=nan"}, "not a number");
  refuses({"n=1,024"}, "without one");
  refuses({"x=5..1"}, "ends before it starts");
  refuses({"n=1", "n=2"}, "has a value already");
  refuses({"a=1,2,3,4,5", "b=1,2,3,4"}, "more than 16 workloads");
}

TEST(Values, TimesAndFractions) {
  EXPECT_EQ(parseSeconds("", "500ms"), 0.5);
  EXPECT_EQ(parseSeconds("", "2m"), 120);
  EXPECT_EQ(parseSeconds("", "3"), 3);
  EXPECT_THROW(parseSeconds("", "0s"), CommandError);
  EXPECT_DOUBLE_EQ(parseFraction("", "5%"), 0.05);
  EXPECT_DOUBLE_EQ(parseFraction("", "1e-5"), 1e-5);
  EXPECT_THROW(parseFraction("", "5"), CommandError);
}

TEST(Compilation, SplitsAsAShellDoes) {
  EXPECT_THAT(splitCommand(R"(cc  "-DA=\"x y\"" '-DB=$(z)' -I a\ b "" "c\d")"),
              ElementsAre("cc", R"(-DA="x y")", "-DB=$(z)", "-I", "a b", "", R"(c\d)"));
}

TEST(Compilation, TakesADatabasesFlagsWithoutItsOutputs) {
  const ScratchFolder project;
  std::filesystem::create_directories(project.path() / "src");
  std::filesystem::create_directories(project.path() / "build");
  writeFile(project.path() / "src/a.c", "");
  writeFile(project.path() / "build/compile_commands.json",
            R"([{"directory": ".", "file": "../src/b.c", "arguments": ["cc", "-O1"]},
                {"directory": ".", "file": "../src/a.c",
                 "command": "ccache clang-22 -O2 -MD -MF a.d -o a.o -c ../src/a.c -mllvm -opt -I ../src"}])");
  const Compilation compilation = Compilation::find(project.path() / "src/a.c", {});
  EXPECT_EQ(compilation.compiler, "clang-22");
  EXPECT_THAT(compilation.flags, ElementsAre("-O2", "-mllvm", "-opt", "-I", "../src"));
  EXPECT_EQ(compilation.origin, project.path() / "build/compile_commands.json");
  EXPECT_THAT(Compilation::find(project.path() / "src/a.c", {.flags = Words{"-Os"}}).flags,
              ElementsAre("-Os"));
}

TEST(Driver, ReportsFlagsThatItDoesNotModel) {
  Words notes;
  optionsOf({"clang", "-cc1", "-O2", "-flto=thin", "-mrelocation-model", "static", "-fsanitize=address"},
            notes);
  EXPECT_THAT(notes,
              ElementsAre(HasSubstr("-flto=thin"), HasSubstr("-fno-pic"), HasSubstr("-fsanitize=address")));
}

} // namespace
} // namespace looptune
