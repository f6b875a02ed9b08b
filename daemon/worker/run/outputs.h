#pragma once

#include "daemon/worker/run/input.h"
#include "looptune/worker/worker.pb.h"

namespace looptune {

/// How far reordered floating point has strayed, over many calls.
class Deviation {
public:
  void note(const std::string &output, long double expected, long double actual);
  /// For a result of calls that may be on data of any scale. A small one of them sets the magnitude: the
  /// tenth part from the bottom.
  void noteUnrelated(const std::string &output, long double expected, long double actual);
  /// The largest difference in any output, relative to that output's largest magnitude. A sum that happens to
  /// cancel on one input does not then look like a large error.
  [[nodiscard]] double largest() const;

private:
  struct Seen {
    long double difference = 0;
    long double magnitude = 0;
  };
  std::map<std::string, Seen> outputs_;
  std::map<std::string, std::vector<Seen>> unrelated_;
};

/// Fails a check that passed with too large an error.
void applyTolerance(wire::Checked &checked, double tolerance);

/// All of an input's memory, return value included, as one call left it.
class Outputs {
public:
  explicit Outputs(const Input &input);

  /// How that memory differs now, in words; empty if it does not. Any NaN equals any NaN. With `deviation`,
  /// finite floating-point values may differ, and are noted there.
  [[nodiscard]] std::string firstDifference(Deviation *deviation) const;

private:
  struct Page {
    const Buffer *buffer;
    std::int64_t offset;
    std::string bytes;
  };
  std::vector<Page> pages_;
};

} // namespace looptune
