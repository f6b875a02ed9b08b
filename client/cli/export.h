// An export of the store: a line that gives format, version and count, then one v1::StoredAnswer a line, all
// JSON.
#pragma once

#include "looptune/v1/store.pb.h"

namespace looptune {

class ExportWriter {
public:
  void add(const v1::StoredAnswer &answer);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::size_t count() const { return count_; }

private:
  std::string lines_;
  std::size_t count_ = 0;
};

bool isExport(std::string_view text);

/// Returns the answers in batches that each fit a message. Throws CommandError, citing `name` and the line.
std::vector<v1::StoredAnswers> parseExport(std::string_view text, const std::string &name);

} // namespace looptune
