#pragma once

#include "support/strings.h"

namespace looptune {

/// Joins the words into one line, quoted as a shell would need them.
std::string quoteCommand(const Words &words);

} // namespace looptune
