// The spellings of a hint. Parsers throw HintError with the column of the fault.
#pragma once

#include "passes/hint/settings.h"

namespace looptune {

/// Writes the clauses alone, as in `vectorize_width(8) interleave_count(2)`.
std::string toClauses(const Settings &settings);

/// Whole `#pragma` lines, joined by newlines; nothing if no pragma gives exactly this tree.
std::optional<std::string> toPragma(const Hint &hint);
/// Parses whole `#pragma` lines or bare clauses.
Settings parsePragma(std::string_view text);

/// Whole `!dir$` lines, joined by newlines; nothing if no directives give exactly this tree.
std::optional<std::string> toDirectives(const Hint &hint);

/// Whether flang has a directive for each kind that is set.
bool hasDirectives(const Settings &settings);

/// The operands of a loop ID, as in `!{!"llvm.loop.unroll.count", i32 4}`.
std::string toLlvm(const Hint &hint);
Hint parseLlvm(std::string_view text);

/// `Expr(:loopinfo, (Symbol("llvm.loop.unroll.count"), 4))`. ivdep is `Symbol("julia.ivdep")` there.
std::string toJulia(const Hint &hint);
Hint parseJulia(std::string_view text);

/// Parses a hint in the pragma, LLVM or Julia spelling.
Hint parseHint(std::string_view text);

/// One short line for a report: clauses where they exist, else metadata.
std::string summarize(const Hint &hint);

} // namespace looptune
