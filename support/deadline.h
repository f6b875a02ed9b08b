#pragma once

#include <chrono>

namespace looptune {

class Stopwatch {
public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

class Deadline {
public:
  explicit Deadline(double seconds) : seconds_(seconds) {}

  [[nodiscard]] double left() const { return seconds_ - stopwatch_.seconds(); }
  [[nodiscard]] bool passed() const { return left() <= 0; }

private:
  double seconds_;
  Stopwatch stopwatch_;
};

} // namespace looptune
