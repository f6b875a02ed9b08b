// What the text and the page on a whole program have in common.
#pragma once

#include "looptune/v1/program.pb.h"
#include "support/strings.h"

namespace looptune {

std::string describeShare(double share);
/// Its place and function, and its trip counts.
std::string describeHotLoop(const v1::HotLoop &loop);
/// Its verdict, its hint and its notes, a line each. Advice is left out.
Words describeOutcome(const v1::HotLoop &loop, const std::string &emit);
/// The figures of the whole program, and what became of any hand-over.
Words describeWhole(const v1::ProgramReport &report);

} // namespace looptune
