// The steps of looptune-edit: finding loops in C and C++, planning their edits, and annotating IR.
#pragma once

#include "passes/formats/edits.h"

#include <optional>

namespace looptune::edit {

/// A loop statement in a file's bytes.
struct FoundLoop {
  /// Why no pragma can go on the loop. If this is set, the other fields are not.
  std::string obstacle;
  std::string file;
  std::string text;
  /// The offset of the place that was asked for: the loop's keyword, or its OpenMP directive.
  std::size_t place = 0;
  /// The offset before which a pragma must go.
  std::size_t start = 0;
  /// An offset within each loop pragma that the loop already has.
  std::vector<std::size_t> pragmas;
  /// The extent of the outermost function around the loop.
  std::size_t functionStart = 0;
  std::size_t functionEnd = 0;
};

/// Parses the translation unit with clang. Returns a result for each wish, or nothing if parsing fails.
std::optional<std::vector<FoundLoop>> findLoops(const Request &request);

/// The bytes to add so that clang sees the wish's pragmas, and no others, on the loop, and other compilers
/// see what they saw before. Only looptune's own earlier lines are ever removed.
Outcome plan(const Wish &wish, const FoundLoop &loop, bool replaceOwn);

/// The IR or bitcode in `file` with the wishes' hints on their loops. Of text, only the lines that get
/// metadata change, so that whatever wrote it can still read it. Throws std::runtime_error.
std::string annotateIr(const std::string &file, const std::vector<Wish> &wishes);

} // namespace looptune::edit
