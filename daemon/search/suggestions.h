#pragma once

#include "daemon/search/subject.h"

namespace looptune {

/// What lets LLVM vectorise a loop that it leaves scalar, in words. Each was compiled and did; none was run.
std::vector<std::string> suggestionsFor(const Subject &subject, unsigned loop);

} // namespace looptune
