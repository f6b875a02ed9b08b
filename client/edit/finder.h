#pragma once

#include "client/edit/protocol.h"

#include <optional>

namespace looptune::edit {

/// A loop statement in a file's bytes.
struct FoundLoop {
  /// Why no pragma can go on it. If set, the rest is not.
  std::string obstacle;
  std::string file;
  std::string text;
  /// Of the place that was asked for: the loop's keyword, or its OpenMP directive.
  std::size_t place = 0;
  /// Where a pragma must go before.
  std::size_t start = 0;
  /// Somewhere in each loop pragma that it has.
  std::vector<std::size_t> pragmas;
  /// The outermost function around it.
  std::size_t functionStart = 0;
  std::size_t functionEnd = 0;
};

/// Parses the translation unit with clang. One result a wish; nothing if it does not compile.
std::optional<std::vector<FoundLoop>> findLoops(const Request &request);

} // namespace looptune::edit
