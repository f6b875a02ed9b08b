// Results in the forms that editors and CI read: lines like a compiler's, and SARIF 2.1.0.
#pragma once

#include "client/cli/report/overview.h"

namespace looptune {

struct Finding {
  enum class Level : std::uint8_t { Note, Warning, Error };

  Level level = Level::Note;
  /// Names the kind, as v1::Reason::code does.
  std::string rule;
  /// With no file, it is about the whole command. With no line, it is about the whole file.
  v1::Place place;
  std::string text;
  std::string remedy;
};

/// With `all`, of the minor nests and the lesser reasons too.
std::vector<Finding> findingsOf(const Overview &overview, bool all);

/// `format` is lines or sarif.
std::string formatFindings(const std::vector<Finding> &findings, const std::string &format);

} // namespace looptune
