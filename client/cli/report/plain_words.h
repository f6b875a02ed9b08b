// A nest in words that need no knowledge of looptune's clauses.
#pragma once

#include "client/cli/report/overview.h"

#include <functional>
#include <map>

namespace looptune {

std::string describeShare(double share);
/// As "1.25x" or "22.1x".
std::string describeFactor(double factor);
/// As "src/dot.c:3:3".
std::string describeWhere(const v1::Place &place);
/// Its place and its function.
std::string describeNest(const Nest &nest);

/// What the loop's hint does, as in "16 values of `j` at a time". Empty if it has nothing but guards.
std::string describeChange(const NestLoop &loop);
/// The same for all the loops of a nest that won.
std::string describeChange(const Nest &nest);
/// Those of its loops, each once.
Words conditionsOf(const Nest &nest);
/// When the tuned copy runs; empty if it always does.
std::string describeCondition(const v1::Guard &guard);

/// The reason's text, after its line if that is not the nest's.
std::string describeReason(const v1::Reason &reason, const Nest &nest);
/// Those that a short report gives: the gravest that is about the loop's code, and any before it.
std::vector<v1::Reason> mainReasonsOf(const Nest &nest);

/// How much of the limit the nest uses, with its hints.
double useOf(const v1::Rate &rate, const Nest &nest);
const char *nameOf(const v1::Rate &rate);
/// As "31 of 40 GB/s on 96 MB of data".
std::string describeRate(const v1::Rate &rate, const Nest &nest);
/// Says so if the nest is near one of the machine's limits. Otherwise empty.
std::string describeLimit(const Nest &nest);
/// How much it uses of the nearest limit, or empty if that is little.
std::string describeRoom(const Nest &nest);

/// From an obstacle or a verdict's reason, which has any remedy after its first semicolon.
v1::Reason reasonFrom(const char *code, const std::string &sentence);

/// Equal ones keep their order.
template <typename Item, typename Key>
void putLargestFirst(std::vector<Item> &items, const Key &key) {
  std::multimap<std::decay_t<std::invoke_result_t<Key, Item &>>, Item, std::greater<>> sorted;
  for (Item &item : items) {
    const auto rank = std::invoke(key, item);
    sorted.emplace(rank, std::move(item));
  }
  for (auto next = items.begin(); auto &[rank, item] : sorted)
    *next++ = std::move(item);
}

/// Adds the text, unless it is empty or there already.
void addOnce(Words &list, const std::string &text);
/// Adds those that the nest lacks, for its busiest loop first. One with no place, or with one in a library,
/// gets that of its loop.
void addReasonsOfLoop(std::vector<v1::Reason> reasons, const v1::Place &loop, bool isOfLibrary, Nest &nest);

/// "1 nest", "2 nests".
std::string counted(std::size_t count, const std::string &noun);
/// What to do when nothing won. `command` tunes again.
std::string nextAfterNoGain(const std::vector<Nest> &nests, const std::string &command);

} // namespace looptune
