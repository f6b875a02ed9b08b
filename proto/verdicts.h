#pragma once

#include "looptune/v1/tuning.pb.h"

namespace looptune {

constexpr double defaultMinGain = 0.03;
constexpr double defaultTolerance = 1e-3;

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

} // namespace looptune
