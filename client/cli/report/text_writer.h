#pragma once

#include <string>

namespace looptune {

/// Gathers lines of text, with nothing in them that could steer a terminal.
class TextWriter {
public:
  static constexpr const char *bold = "1";
  static constexpr const char *dim = "2";
  static constexpr const char *boldGreen = "1;32";

  /// As TextStyle::columns.
  explicit TextWriter(unsigned columns);

  /// In a terminal, a long line goes on below, a little further in.
  void line(int indent, const std::string &words, const char *colour = "");
  /// For what may be copied, and so is never wrapped.
  void whole(int indent, const std::string &words, const char *colour = "");
  /// An empty line, unless the last one is empty.
  void gap();
  [[nodiscard]] std::string painted(const std::string &words, const std::string &colour) const;

  std::string text;

private:
  unsigned columns_;
  bool colours_;
};

} // namespace looptune
