#pragma once

#include "daemon/worker/verify/comparisons.h"

namespace looptune {

using Constants = std::set<long double>;

/// The cases that differ from one case in one thing. Equal labels mean equal cases.
class Mutations {
public:
  /// `traced` is the case's input after a trace, which shows what the call read and tested.
  Mutations(Case origin, const Input &traced);

  /// Null pointers, small integers, other strides, and data that is wider, special or near `constants`. Those
  /// that find the most come first, since a slow function has time for few.
  [[nodiscard]] std::vector<Case> general(const Constants &constants) const;
  /// Each scalar, and each array in turn, at and around a condition's constants and the scalars' values.
  [[nodiscard]] std::vector<Case> aimedAt(const Constants &constants) const;

private:
  using Cases = std::vector<Case>;

  struct Scalar {
    std::string path;
    Shape shape;
    long double value = 0;
  };

  [[nodiscard]] Case changed(const std::string &change) const;
  void addValue(const Scalar &scalar, long double value, Cases &cases) const;
  void addPalette(const std::string &name, Palette palette, Cases &cases) const;
  void addOtherScalars(Cases &cases) const;
  void addWideData(Cases &cases) const;
  void addSpecialData(Cases &cases) const;

  Case origin_;
  std::vector<Scalar> scalars_;
  std::set<Variation::Pointee> testedForNull_;
  /// The names of the arrays that the call read, of floating-point numbers and of integers.
  std::set<std::string> realArrays_;
  std::set<std::string> integerArrays_;
  bool hasStrides_ = false;
};

} // namespace looptune
