#pragma once

#include "client/program/build/builder.h"
#include "client/program/profile/profiler.h"

namespace looptune {

/// One run's time, by loop.
struct Profile {
  /// Seconds by the innermost loop that was under way. What a loop calls counts for it.
  std::map<Mark, double> own;
  /// Seconds in the program's functions but outside their loops, by the loop that they count for, or 0 if
  /// there is none, and by the function's name.
  std::map<Mark, std::map<std::string, double>> outsideLoops;
  /// Seconds in code that has no marks and that no loop called, by its library or its file.
  std::map<std::string, double> foreign;
  double waiting = 0;
  unsigned threads = 0;
  unsigned ranks = 0;
  /// Seconds by the list of all the loops that were under way, the innermost first. Waiting is left out.
  std::map<std::vector<Mark>, double> stacks;

  [[nodiscard]] double total() const;
  [[nodiscard]] std::map<std::string, double> outsideLoopsUnder(Mark mark) const;
  /// The seconds in code that has marks, or that its loops call.
  [[nodiscard]] double marked() const;
  /// The seconds during which any of these loops was under way.
  [[nodiscard]] double within(const std::set<Mark> &marks) const;
};

/// Makes a profile of each of several runs of one build.
std::vector<Profile> profilesOf(const std::vector<const Samples *> &runs, const Build &build,
                                const Builder &builder);

} // namespace looptune
