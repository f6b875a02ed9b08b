// Which words of a compiler's command belong together, by clang's own table of options.
#pragma once

#include "client/cli/process.h"

#include <clang/Options/Options.h>

namespace looptune {

namespace option = clang::options;

/// An option with its values, or an input.
struct Argument {
  /// Of its first word, and the number of its words.
  std::size_t at = 0;
  std::size_t count = 1;
  /// The same for all spellings.
  option::ID id = option::OPT_UNKNOWN;
  Words values;

  /// Whether it is one of these options, or in one of these groups.
  [[nodiscard]] bool is(std::initializer_list<option::ID> ids) const;
  /// Empty if it has none.
  [[nodiscard]] std::string value() const { return values.empty() ? "" : values[0]; }
};

/// Of the words from `first` on.
std::vector<Argument> parseArguments(const Words &words, std::size_t first);

/// The index of the compiler in a command that may start with other launchers, as `env X=1 ccache clang`
/// does. It is the size if there is none.
std::size_t findCompiler(const Words &words);

} // namespace looptune
