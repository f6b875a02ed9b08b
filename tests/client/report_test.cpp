// Pins the reports of recorded answers. With LOOPTUNE_UPDATE_GOLDEN set, it writes them instead.
#include "client/cli/report/reports.h"
#include "support/files.h"

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <google/protobuf/util/json_util.h>

namespace looptune {
namespace {

using testing::HasSubstr;
using testing::Not;

template <typename Message>
Message recorded(const std::string &name) {
  Message message;
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(
                  readFile(fs::path(LOOPTUNE_REPORTS) / (name + ".json")), &message)
                  .ok());
  return message;
}

void expectGolden(const std::string &name, const std::string &report) {
  const fs::path file = fs::path(LOOPTUNE_REPORTS) / name;
  if (std::getenv("LOOPTUNE_UPDATE_GOLDEN"))
    writeFile(file, report);
  EXPECT_EQ(report, readFile(file)) << name;
}

TEST(Report, OfAFile) {
  const auto answer = recorded<v1::Answer>("file");
  TextStyle style{.command = "looptune tune kernels.c --arg n=96", .file = "kernels.c"};
  expectGolden("file.txt", fileReport(answer, style));
  style.verbose = true;
  expectGolden("file-verbose.txt", fileReport(answer, style));
}

TEST(Report, OfAProgram) {
  const auto report = recorded<v1::ProgramReport>("program");
  expectGolden("program.txt", programReport(report, {.command = "looptune tune"}));
  expectGolden("program-verbose.txt", programReport(report, {.verbose = true, .command = "looptune tune"}));
  expectGolden("program-lines.txt", programReport(report, {.format = "lines"}));
}

TEST(Report, OfAFlatProfile) {
  expectGolden("flat.txt", programReport(recorded<v1::ProgramReport>("flat"), {.command = "looptune tune"}));
}

TEST(Report, OfARefusal) {
  expectGolden("refusal.txt",
               programReport(recorded<v1::ProgramReport>("refusal"), {.command = "looptune tune"}));
}

TEST(Report, SaysThatALimitIsNearOnlyIfTheFiguresAgree) {
  auto report = recorded<v1::ProgramReport>("refusal");
  v1::Rate &rate = *report.mutable_nests(0)->add_rates();
  rate.set_resource(v1::Rate::MEMORY);
  rate.set_limit(40);
  rate.set_bytes(96 << 20);
  const auto textAt = [&](double used) {
    rate.set_used(used);
    return programReport(report, {});
  };
  EXPECT_THAT(textAt(4), Not(HasSubstr("limit")));
  EXPECT_THAT(textAt(20), AllOf(HasSubstr("at 50% of this machine's limit for memory"), HasSubstr("try: ")));
  EXPECT_THAT(textAt(30), AllOf(HasSubstr("near this machine's limit for memory, at 30 of 40 GB/s on 96 MiB"),
                                Not(HasSubstr("try: "))));
  EXPECT_THAT(textAt(80), Not(HasSubstr("limit")));
}

TEST(Report, FitsATerminalAndLetsNoNameSteerItOrForgeAFinding) {
  auto report = recorded<v1::ProgramReport>("refusal");
  report.mutable_nests(0)->mutable_loops(0)->set_function("f\033]0;title\a\nb.c:1:1: error: forged");
  EXPECT_THAT(programReport(report, {.format = "lines"}), Not(HasSubstr("\nb.c")));
  setenv("NO_COLOR", "1", 1);
  const std::string text = programReport(report, {.columns = 72});
  EXPECT_THAT(text, Not(HasSubstr("\033")));
  for (const absl::string_view line : absl::StrSplit(text, '\n'))
    EXPECT_LE(line.size(), 72) << line;
}

} // namespace
} // namespace looptune
