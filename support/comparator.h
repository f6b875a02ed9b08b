#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace looptune {

/// Compares a variant's outputs with the default's, array by array, over any number of calls. The callers
/// know what the bytes mean: made-up inputs have types, replays a trace, Julia its arrays, a program lines.
class Comparator {
public:
  /// The piece of output that holds some byte.
  struct Element {
    enum class Kind : std::uint8_t { Exact, Real, Ignored };

    Kind kind = Kind::Exact;
    std::size_t offset = 0;
    std::size_t size = 1;
    /// The rest is for a Real. Its error is measured against the magnitude of the array that it belongs to.
    std::string array;
    long double expected = 0;
    long double actual = 0;
    /// The array holds one result of each call, and the calls may be on data of any scale.
    bool scalesDiffer = false;
  };
  using ElementAt = std::function<Element(std::size_t offset)>;

  /// Any NaN equals any NaN. With `mayReorder`, finite values may differ, and count toward largestError().
  explicit Comparator(bool mayReorder = false) : mayReorder_(mayReorder) {}

  /// `elementAt` is asked only about bytes that differ, or that one side lacks.
  std::optional<Element> firstDifference(std::string_view expected, std::string_view actual,
                                         const ElementAt &elementAt);

  /// The largest difference in any array, relative to that array's largest magnitude. A sum that happens to
  /// cancel on one input does not then look like a large error.
  [[nodiscard]] double largestError() const;

private:
  struct Error {
    long double difference = 0;
    long double magnitude = 0;
  };

  bool accepts(const Element &real);

  bool mayReorder_;
  std::map<std::string, Error> arrays_;
  std::map<std::string, std::vector<Error>> resultsOfCalls_;
};

} // namespace looptune
