// What a tuning came to, in words, for a file and for a program alike. The text, the page and the findings
// are only layouts of it.
#pragma once

#include "client/cli/report/reports.h"
#include "passes/hint/hint.h"
#include "support/strings.h"

#include <optional>

namespace looptune {

struct NestLoop {
  /// Of the user's own code, for a loop of a library too.
  v1::Place place;
  std::string function;
  int depth = 0;
  std::string counter;
  /// 0 if it is not known.
  double trips = 0;
  v1::Effect byDefault;
  /// Its winning hint, and how that is spelled. Both are empty if it has none.
  Hint hint;
  std::string spelling;
  /// When its tuned copy runs. Empty if it has none, or that always runs.
  std::string condition;
};

/// The loops that were timed as one: a row of a report.
struct Nest {
  std::string function;
  /// Outer before inner. There is one at least.
  std::vector<NestLoop> loops;
  /// Of the program's run, or of the work of a file's function.
  double share = 0;
  bool won = false;
  /// A winner has none if it could not be timed apart from the program.
  std::optional<v1::Speedup> gain;
  /// What its user must know, and what is only of interest.
  Words remarks;
  Words details;
  /// Unless it won: the gravest first. Each has a place.
  std::vector<v1::Reason> reasons;
  /// How many of them are those of its busiest loop.
  std::size_t reasonsOfBusiest = 0;
  Words advice;
  std::vector<v1::Rate> rates;
  /// Its loops are those of a file that got one setting.
  bool isWideMove = false;
  /// A short report leaves it out.
  bool minor = false;

  std::string defaultAssembly;
  std::string hintedAssembly;
  /// Of a file: the report of its function, and those of its loops.
  const v1::FunctionReport *report = nullptr;
  std::vector<const v1::LoopReport *> loopReports;

  [[nodiscard]] const v1::Place &place() const { return loops.front().place; }
  /// The part of the whole that it saves.
  [[nodiscard]] double saving() const { return gain ? share * (1 - (1 / gain->estimate())) : 0; }
};

/// Where the time of one run or one call goes.
struct Timeline {
  struct Part {
    std::string name;
    /// A shorter name. It is empty for code that is no nest.
    std::string label;
    /// Both are shares of the time before.
    double before = 0;
    double after = 0;
    bool won = false;
  };

  std::string title;
  double nanoseconds = 0;
  std::vector<Part> parts;
};

/// It points into the answer that it was made from.
struct Overview {
  static Overview of(const v1::Answer &answer, const TextStyle &style);
  static Overview of(const v1::ProgramReport &report, const TextStyle &style);

  bool won = false;
  std::string result;
  /// Whether the bits are the same. Empty if nothing won.
  std::string bits;
  std::string next;
  /// The largest effect first.
  std::vector<Nest> nests;
  /// What the minor nests and the other code come to.
  Words rest;
  /// What else was found or done, and how the code was compiled.
  Words notes;
  Words setting;
  std::vector<Timeline> timelines;
};

/// The head, a row for each nest, and the notes.
std::string textOf(const Overview &overview, const TextStyle &style);

/// What follows that under --verbose.
std::string detailsOf(const v1::Answer &answer, const TextStyle &style);
std::string detailsOf(const v1::ProgramReport &report, const TextStyle &style);

} // namespace looptune
