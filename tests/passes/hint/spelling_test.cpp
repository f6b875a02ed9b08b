#include "passes/hint/spelling.h"
#include "tests/support/settings_generator.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace looptune {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Hint anyTree(int depth) {
  Hint nodes;
  for (int count = *rc::gen::inRange(0, 5); count > 0; --count) {
    const int kind = *rc::gen::resize(100, rc::gen::inRange(0, depth > 0 ? 5 : 3));
    if (kind == 0)
      nodes.push_back({*rc::gen::container<std::string>(rc::gen::arbitrary<char>())});
    else if (kind == 1)
      nodes.push_back({*rc::gen::arbitrary<std::int64_t>()});
    else if (kind == 2)
      nodes.push_back({*rc::gen::arbitrary<bool>()});
    else
      nodes.push_back({anyTree(depth - 1)});
  }
  return nodes;
}

RC_GTEST_PROP(Spelling, AnyTreeSurvivesLlvmAndJulia, ()) {
  const Hint hint = anyTree(4);
  RC_ASSERT(toLlvm(parseLlvm(toLlvm(hint))) == toLlvm(hint));
  RC_ASSERT(static_cast<bool>(parseLlvm(toLlvm(hint)) == hint));
  RC_ASSERT(static_cast<bool>(parseJulia(toJulia(hint)) == hint));
}

RC_GTEST_PROP(Spelling, AnySettingsSurviveTheirPragma, ()) {
  Settings settings = *anySettings();
  settings.ivdep = settings.vectorize == Settings::Switch::Unset && *rc::gen::arbitrary<bool>();
  settings.jam = *rc::gen::element(0U, 0U, 4U);
  const Hint hint = toHint(settings);
  RC_ASSERT(toLlvm(parseHint(toPragma(hint).value_or("no pragma"))) == toLlvm(hint));
}

TEST(Spelling, NestsAnUnrollCountInTheVectorisersFollowup) {
  EXPECT_EQ(toLlvm(parseHint("vectorize_width(4) unroll_count(2)")),
            R"(!{!"llvm.loop.vectorize.width", i32 4}, !{!"llvm.loop.vectorize.scalable.enable", i1 false}, )"
            R"(!{!"llvm.loop.vectorize.enable", i1 true}, !{!"llvm.loop.vectorize.followup_all", )"
            R"(!{!"llvm.loop.isvectorized"}, !{!"llvm.loop.unroll.count", i32 2}})");
}

TEST(Spelling, ReadsParenthesesAndIvdepAsJuliaDoes) {
  EXPECT_EQ(parseJulia("Expr(:loopinfo, (:a), (:b,), ((1, true),))"),
            parseLlvm(R"(!"a", !{!"b"}, !{!{i32 1, i1 true}})"));
  const Hint ivdep = toHint({.ivdep = true});
  EXPECT_NE(toJulia(ivdep).find(R"(Expr(:loopinfo, Symbol("julia.ivdep"), )"), std::string::npos);
  EXPECT_EQ(parseJulia(toJulia(ivdep)), ivdep);
  EXPECT_THROW(parseJulia("Expr(:loopinfo, " + std::string(100000, '(')), HintError);
}

TEST(Spelling, FortranHasDirectivesOnlyForFlangsOwnTrees) {
  EXPECT_EQ(toDirectives(toHint({.width = 8, .unrollCount = 2}, Dialect::Fortran)),
            "!dir$ vector vectorlength(8)\n!dir$ unroll 2");
  EXPECT_EQ(toDirectives(toHint({.width = 8, .interleave = 2})), std::nullopt);
}

TEST(Spelling, GivesAJuliaKeyWithNoOperandAOneTuple) {
  const Hint hint = parseHint("unroll(disable)");
  EXPECT_EQ(toJulia(hint), R"(Expr(:loopinfo, (Symbol("llvm.loop.unroll.disable"),)))");
  EXPECT_EQ(parseHint("$(" + toJulia(hint) + ")"), hint);
}

TEST(Spelling, HasNoPragmaForAnUnknownKey) {
  const Hint hint = parseHint(R"(!{!"llvm.loop.unroll.runtime.disable"})");
  EXPECT_EQ(toPragma(hint), std::nullopt);
  EXPECT_EQ(summarize(hint), R"(!{!"llvm.loop.unroll.runtime.disable"})");
}

TEST(Spelling, GuardsHaveClausesAndMetadataButNoPragma) {
  const std::string clauses =
      "vectorize_width(8) guard(no_overlap) guard(errno) guard_value(divisor0=-60, count1=4) "
      "guard_value(flag0=1) guard_min_trips(100) guard_max_trips(900) guard_cpu(3)";
  const Hint hint = parseHint(clauses);
  EXPECT_EQ(summarize(hint), clauses);
  EXPECT_EQ(parseHint(toLlvm(hint)), hint);
  EXPECT_EQ(toPragma(hint), std::nullopt);
  EXPECT_EQ(toDirectives(hint), std::nullopt);
  EXPECT_EQ(outsideGuards(hint), Hint());
  EXPECT_EQ(insideGuards(hint), parseHint("vectorize_width(8)"));
  EXPECT_TRUE(mayNeed(hint, Safety::Reassoc));
  for (const char *wrong : {"guard_cpu(2)", "guard(fast)", "guard_value(width=3)", "guard_value(flag-1=3)"})
    EXPECT_THROW(parseHint(wrong), HintError) << wrong;
}

TEST(Spelling, NestHintsHaveClausesAndMetadataButNoPragma) {
  for (const char *clauses : {"outer_schedule(polly)", "outer_interchange(enable)",
                              "outer_tile(64) outer_jam(4)", "outer_vectorize(8) outer_split(enable)"}) {
    const Hint hint = parseHint(clauses);
    EXPECT_EQ(summarize(hint), clauses);
    EXPECT_EQ(parseHint(toLlvm(hint)), hint);
    EXPECT_EQ(toPragma(hint), std::nullopt);
  }
  for (const char *wrong : {"outer_schedule(pluto)", "outer_tile(1)", "outer_tile(5000)"})
    EXPECT_THROW(parseHint(wrong), HintError) << wrong;
}

TEST(Spelling, NamesWhatIsWrong) {
  const auto refuses = [](const std::string &text, const char *message) {
    EXPECT_THAT([&] { parseHint(text); }, ThrowsMessage<HintError>(HasSubstr(message))) << text;
  };
  refuses("vectorise(enable)", "unknown clause 'vectorise'");
  refuses("vectorize_width(3)", "power of two");
  refuses("vectorize_width(128)", "between 1 and 64");
  refuses("vectorize(disable) vectorize_width(4)", "contradict");
  refuses("unroll_count(4", "expected ')'");
  refuses(R"(!{!"open)", "closing quote");
  refuses("!{i32 99999999999999999999}", "expected an integer");
  refuses("Expr(:loopinfo, " + std::string(1000, '('), "16 deep");
}

TEST(Settings, KnowsWhichHintsLetLlvmReorder) {
  for (const char *text :
       {"vectorize(enable)", "vectorize_width(2)", "interleave(enable)", "vectorize_predicate(enable)",
        "vectorize(assume_safety)", "distribute(enable) vectorize_width(4)",
        R"(!{!"llvm.loop.vectorize.width", i32 8}, !{!"llvm.loop.vectorize.width", i32 1})"})
    EXPECT_TRUE(mayNeed(parseHint(text), Safety::Reassoc)) << text;
  for (const char *text : {"interleave_count(4)", "vectorize(disable) unroll_count(4)", "unroll_and_jam(4)",
                           "distribute(enable)", "vectorize_width(1) interleave_count(2)"})
    EXPECT_FALSE(mayNeed(parseHint(text), Safety::Reassoc)) << text;
}

} // namespace
} // namespace looptune
