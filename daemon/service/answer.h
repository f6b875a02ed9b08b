// Puts the reports of a request's functions together into its answer.
#pragma once

#include "daemon/session/runner.h"

namespace looptune {

v1::Answer beginAnswer(const wire::Description &description, const v1::Machine &machine);

/// Adds the report with today's names and places, its loops in the source's order, unless it says nothing.
void addReport(v1::Answer &answer, const wire::Function &function, v1::FunctionReport report);

} // namespace looptune
