// What the overview and the details of a whole program have in common.
#pragma once

#include "looptune/v1/program.pb.h"
#include "support/strings.h"

namespace looptune {

constexpr double worthNaming = 0.01;

/// The largest few, as in "solve 12%, mix 3%".
std::string listLargest(const google::protobuf::RepeatedPtrField<v1::OtherCode> &list);
/// The winning hint.
std::string spellingOf(const v1::HotLoop &loop, const std::string &emit);
/// The figure of the whole program; then those of its workloads, and what became of any hand-over.
Words describeWhole(const v1::ProgramReport &report);

} // namespace looptune
