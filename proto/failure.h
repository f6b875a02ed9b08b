#pragma once

#include "looptune/v1/tuning.pb.h"

#include <stdexcept>

namespace looptune {

/// A v1::Error on its way up to the boundary that reports it.
class Failure : public std::runtime_error {
public:
  Failure(v1::Error::Code code, const std::string &message) : std::runtime_error(message), code_(code) {}
  explicit Failure(const v1::Error &error) : Failure(error.code(), error.message()) {}

  [[nodiscard]] v1::Error::Code code() const { return code_; }
  [[nodiscard]] v1::Error error() const {
    v1::Error error;
    error.set_code(code_);
    error.set_message(what());
    return error;
  }

private:
  v1::Error::Code code_;
};

} // namespace looptune
