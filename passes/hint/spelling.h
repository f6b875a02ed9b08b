// The spellings of a hint. Parsers throw HintError with the column of the fault.
#pragma once

#include "passes/hint/settings.h"

namespace looptune {

/// Clauses alone, as in `vectorize_width(8) interleave_count(2)`.
std::string toClauses(const Settings &settings);

/// Whole `#pragma` lines, joined by newlines; nothing if no pragma gives exactly this tree.
std::optional<std::string> toPragma(const Hint &hint);
/// Takes whole lines or bare clauses.
Settings parsePragma(std::string_view text);

/// Whole `!dir$` lines, joined by newlines; nothing if flang gives this tree for none.
std::optional<std::string> toDirectives(const Hint &hint);

/// The operands of a loop ID, as in `!{!"llvm.loop.unroll.count", i32 4}`.
std::string toLlvm(const Hint &hint);
Hint parseLlvm(std::string_view text);

/// `Expr(:loopinfo, (Symbol("llvm.loop.unroll.count"), 4))`. ivdep is `Symbol("julia.ivdep")` there.
std::string toJulia(const Hint &hint);
Hint parseJulia(std::string_view text);

/// Takes any of the three spellings.
Hint parseHint(std::string_view text);

/// One short line for a report: clauses where they exist, else metadata.
std::string summarize(const Hint &hint);

} // namespace looptune
