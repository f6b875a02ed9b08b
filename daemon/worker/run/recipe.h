#pragma once

#include "passes/shape.h"

#include <optional>

namespace looptune {

namespace v1 {
class Workload;
}

/// Settles what value each input gets: the user's, or one that its name and type make plausible.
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
    /// A container holds a whole matrix, size by size.
    bool squared = false;
  };

  /// An argument of the user's.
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
    /// In the enclosing struct.
    Field field;
    const Given *given = nullptr;
    /// A number's value where it stands alone, or the length of the range that a pointer ends.
    long double scalar = 0;
    /// Its values as an element.
    long double low = 0;
    long double high = 0;
    /// A struct's fields, or an array's element.
    std::vector<Plan> parts;
  };

  /// Throws Failure for a value that is not a number.
  Recipe(const v1::Workload &workload, const Guess &guess);
  /// `base`, but for `changes`.
  Recipe(const Recipe &base, const v1::Workload &changes);
  Recipe(const Recipe &base, const std::string &path, std::int64_t value);

  /// Throws Failure for a value that its input cannot hold.
  const Plan &plan(const Shape &shape, const std::string &path);
  [[nodiscard]] const std::vector<Given> &given() const { return given_; }
  [[nodiscard]] const Guess &guess() const { return guess_; }

private:
  void add(const v1::Workload &workload);
  [[nodiscard]] const Given *find(const std::string &path) const;
  [[nodiscard]] Plan makePlan(const Shape &shape, const std::string &path, const Field &field) const;
  void planNumber(Plan &plan) const;

  std::vector<Given> given_;
  Guess guess_;
  std::map<std::pair<const Shape *, std::string>, Plan> plans_;
};

/// The least and greatest values of a number's type.
std::pair<long double, long double> limitsOf(const Shape &number);

} // namespace looptune
