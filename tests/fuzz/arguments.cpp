#include "client/cli/values.h"
#include "support/command_error.h"
#include "support/limits.h"
#include "tests/fuzz/target.h"

#include <absl/strings/str_split.h>

/// One option's value a line.
void looptune::fuzz(std::string_view bytes) {
  const std::string text(bytes);
  // It would read a file.
  if (text.find('@') != std::string::npos)
    return;
  for (const auto &check : std::initializer_list<std::function<bool()>>{
           [&] { return std::ssize(parseWorkloads(absl::StrSplit(text, '\n'))) <= mostWorkloads; },
           [&] { return parseSeconds("", text) > 0; }, [&] { return parseAge("", text) >= 0; },
           [&] { return parseFraction("", text) >= 0; }}) {
    try {
      expect(check());
    } catch (const CommandError &error) {
      expect(error.status == ExitStatus::Usage);
    }
  }
}
