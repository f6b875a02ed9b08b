#pragma once

#include "looptune/v1/tuning.pb.h"
#include "passes/source/shape.h"

#include <map>
#include <memory>
#include <optional>
#include <set>

namespace looptune {

/// Decides the value of each input: the user's, or one that is plausible for its name and type.
class Recipe {
public:
  /// What to assume where the user said nothing. Later guesses are tried when earlier ones fail.
  struct Guess {
    std::int64_t size = 0;
    /// Integers of 32 bits and more stay below this. 0 lets unsigned ones take any value.
    std::int64_t wideBound = 0;
    /// The same for narrower ones.
    std::int64_t narrowBound = 0;
    bool flags = true;
    /// Whether a container holds a whole matrix, of size * size elements.
    bool squared = false;
    /// The inputs that get this instead of `size`, such as a filter's number of taps.
    std::set<std::string> windows;
    std::int64_t window = 0;
    /// The checked lengths that get more than `size`, so that the function's indices fit.
    std::map<std::string, std::int64_t> lengths;
    /// How far apart the elements of Fortran's assumed-shape arrays lie, in elements.
    std::int64_t stride = 1;
    /// By loop id, how many iterations the loops of a shortened kernel run, and how many they skip first.
    std::map<unsigned, std::uint64_t> limits;
    std::map<unsigned, std::uint64_t> skips;

    [[nodiscard]] std::int64_t sizeOf(const std::string &path) const {
      return windows.contains(path) ? window : size;
    }
  };

  /// An argument that the user set.
  struct Given {
    std::string name;
    long double low = 0;
    long double high = 0;
    std::optional<std::string> contents;
  };

  /// A shape with the choices for each of its parts.
  struct Plan {
    const Shape *shape = nullptr;
    std::string path;
    /// Its place in the enclosing struct.
    Field field;
    const Given *given = nullptr;
    /// The value of a number that is not an array element, or the length of the range that a pointer ends.
    long double scalar = 0;
    /// The range of its values as an array element.
    long double low = 0;
    long double high = 0;
    /// A struct's fields, or an array's element.
    std::vector<Plan> parts;
  };

  explicit Recipe(Guess guess, std::vector<Given> given = {})
      : given_(std::move(given)), guess_(std::move(guess)) {}

  /// Returns a copy with more arguments set. Throws Failure for a value that is not a number.
  [[nodiscard]] std::shared_ptr<Recipe> with(const v1::Workload &changes) const;
  [[nodiscard]] std::shared_ptr<Recipe> with(const std::string &path, long double value) const;
  [[nodiscard]] std::shared_ptr<Recipe> withStride(std::int64_t stride) const;
  [[nodiscard]] std::shared_ptr<Recipe> withoutSkips() const;
  [[nodiscard]] std::shared_ptr<Recipe> withoutLimits() const;

  /// Throws Failure for a value that its input cannot hold.
  const Plan &plan(const Shape &shape, const std::string &path);
  [[nodiscard]] const std::vector<Given> &given() const { return given_; }
  [[nodiscard]] const Guess &guess() const { return guess_; }

private:
  [[nodiscard]] const Given *find(const std::string &path) const;
  [[nodiscard]] Plan makePlan(const Shape &shape, const std::string &path, const Field &field) const;
  void planNumber(Plan &plan) const;

  std::vector<Given> given_;
  Guess guess_;
  std::map<std::pair<const Shape *, std::string>, Plan> plans_;
};

/// The type that the length of a range is taken to have.
Shape lengthShape();

/// The least and greatest values of a number's type.
std::pair<long double, long double> limitsOf(const Shape &number);

} // namespace looptune
