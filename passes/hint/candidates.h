// The candidates of those hint kinds whose rules are too long for their rows in kinds.cpp.
#pragma once

#include "passes/hint/kinds.h"

namespace looptune {

/// LLVM ignores larger values.
constexpr unsigned widestWidth = 64;
constexpr unsigned mostInterleave = 16;
/// No CPU has registers for the results of more iterations.
constexpr unsigned mostOuterJam = 16;
constexpr unsigned mostSiblings = 4;
/// Four of the widest registers, in bytes.
constexpr unsigned widestSearch = 256;
/// A larger square fits no cache.
constexpr unsigned largestTile = 4096;
constexpr unsigned mostTimeSteps = 64;
constexpr unsigned furthestPrefetch = 256;

/// How many source iterations one iteration of the transformed loop covers.
unsigned stepOf(const Settings &hint);
/// Every width above 1, or none if the loop may not be vectorised.
std::vector<unsigned> vectorWidths(const LoopFacts &loop);
/// Why the hint cannot be expected to gain; null if it is worth timing.
const char *whyNotTimed(const LoopFacts &loop, const Settings &hint);
/// The natural width with a large interleave count and with none.
SettingsList forcedVectorizations(const LoopFacts &loop, bool ivdep);

void openWidths(const LoopFacts &loop, SettingsList &list);
void aroundWidth(const LoopFacts &loop, const Settings &hint, SettingsList &list);
void wholeWidths(const LoopFacts &loop, SettingsList &list);
void openInterleaveCounts(const LoopFacts &loop, SettingsList &list);
void openIvdep(const LoopFacts &loop, SettingsList &list);
void wholeIvdep(const LoopFacts &loop, SettingsList &list);
void openFullUnroll(const LoopFacts &loop, SettingsList &list);
void openUnrollCounts(const LoopFacts &loop, SettingsList &list);
void aroundUnrollCount(const LoopFacts &loop, const Settings &hint, SettingsList &list);
void wholeUnrollCounts(const LoopFacts &loop, SettingsList &list);
void aroundJam(const LoopFacts &loop, const Settings &hint, SettingsList &list);
void openValues(const LoopFacts &loop, SettingsList &list);

} // namespace looptune
