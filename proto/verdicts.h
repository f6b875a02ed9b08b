#pragma once

#include "looptune/v1/tuning.pb.h"
#include "support/race/statistics.h"

namespace looptune {

constexpr double defaultMinGain = 0.03;
constexpr double defaultTolerance = 1e-3;

inline v1::Speedup encode(const Speedup &speedup) {
  v1::Speedup encoded;
  encoded.set_estimate(speedup.estimate);
  encoded.set_low(speedup.low);
  encoded.set_high(speedup.high);
  return encoded;
}

inline bool anyOf(const v1::Classes &classes) {
  return classes.reassoc() || classes.ivdep();
}

/// What permits these classes on the command line.
inline std::string allowOption(const v1::Classes &classes) {
  return std::string("--allow ") + (classes.reassoc() ? "reassoc" : "") +
         (classes.reassoc() && classes.ivdep() ? "," : "") + (classes.ivdep() ? "ivdep" : "");
}

inline bool isFaster(const v1::LoopReport &loop) {
  return loop.verdict().kind() == v1::Verdict::FASTER;
}

/// An answer from before there were guards has one verdict for both the source and the lock.
inline const v1::Verdict &lockVerdictOf(const v1::LoopReport &loop) {
  return loop.has_for_lock() ? loop.for_lock() : loop.verdict();
}

inline bool isFasterInLock(const v1::LoopReport &loop) {
  return lockVerdictOf(loop).kind() == v1::Verdict::FASTER;
}

/// The lock's verdict if that has a winner, and otherwise the source's.
inline const v1::Verdict &bestVerdictOf(const v1::LoopReport &loop) {
  return isFasterInLock(loop) ? lockVerdictOf(loop) : loop.verdict();
}

inline bool hasWinner(const v1::LoopReport &loop) {
  return isFaster(loop) || isFasterInLock(loop);
}

/// What a loop's ivdep would assert, in words.
inline std::string promiseOf(const v1::LoopModel &model) {
  return model.ivdep_promise().empty() ? "iterations are independent" : model.ivdep_promise();
}

inline void addHint(v1::Variant &variant, unsigned loop, const v1::Hint &hint) {
  v1::LoopHint &added = *variant.add_hints();
  added.set_loop(loop);
  *added.mutable_hint() = hint;
}

/// Adds a line for --time-report to an Answer or a ProgramReport.
template <typename Report>
void addPhase(Report &report, const char *name, double seconds) {
  auto &phase = *report.add_phases();
  phase.set_name(name);
  phase.set_seconds(seconds);
}

} // namespace looptune
