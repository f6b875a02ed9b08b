#include "passes/hint/spelling.h"
#include "tests/fuzz/target.h"

void looptune::fuzz(std::string_view bytes) {
  Hint hint;
  try {
    hint = parseHint(bytes);
  } catch (const HintError &) {
    return;
  }
  expect(parseLlvm(toLlvm(hint)) == hint);
  parseJulia(toJulia(hint));
  summarize(hint);
  if (const std::optional<std::string> pragma = toPragma(hint); pragma && !pragma->empty())
    expect(toPragma(parseHint(*pragma)) == pragma);
}
