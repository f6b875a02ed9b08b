#pragma once

#include "passes/hint/hint.h"

#include <cctype>
#include <charconv>

namespace looptune {

/// Reads the tokens that all spellings of a hint share, skipping blanks before each.
class Scanner {
public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool atEnd() {
    skipBlanks();
    return at_ == text_.size();
  }

  bool accept(std::string_view token) {
    skipBlanks();
    if (!text_.substr(at_).starts_with(token))
      return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      fail("expected '" + std::string(token) + "'");
  }

  std::string_view word() {
    skipBlanks();
    const std::size_t start = at_;
    while (at_ < text_.size() && (std::isalnum(static_cast<unsigned char>(text_[at_])) || text_[at_] == '_'))
      ++at_;
    return text_.substr(start, at_ - start);
  }

  std::int64_t integer(int base = 10, std::size_t maxDigits = std::string_view::npos) {
    skipBlanks();
    const std::string_view digits = text_.substr(at_, maxDigits);
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
    if (error != std::errc())
      fail("expected an integer");
    at_ += static_cast<std::size_t>(end - digits.begin());
    return value;
  }

  /// The next byte of a quoted string, blank or not.
  char byte() {
    if (at_ == text_.size())
      fail("the string has no closing quote");
    return text_[at_++];
  }

  [[noreturn]] void fail(const std::string &problem) const {
    throw HintError(problem + " at column " + std::to_string(at_ + 1) + " of '" + std::string(text_) + "'");
  }

private:
  void skipBlanks() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])))
      ++at_;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

} // namespace looptune
