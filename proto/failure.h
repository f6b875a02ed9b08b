#pragma once

#include "looptune/v1/tuning.pb.h"

#include <stdexcept>

namespace looptune {

/// A v1::Error on its way up to the boundary that reports it.
class Failure : public std::runtime_error {
public:
  Failure(v1::Error::Code code, const std::string &message, const std::string &symbol = "")
      : std::runtime_error(message) {
    error_.set_code(code);
    error_.set_message(message);
    error_.set_symbol(symbol);
  }
  explicit Failure(const v1::Error &error) : Failure(error.code(), error.message(), error.symbol()) {}

  [[nodiscard]] v1::Error::Code code() const { return error_.code(); }
  [[nodiscard]] const v1::Error &error() const { return error_; }

private:
  v1::Error error_;
};

} // namespace looptune
