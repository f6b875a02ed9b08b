#pragma once

#include "daemon/search/subject.h"

namespace looptune {

/// Checks hints that are in use on the goals' workloads, which may show a dependence or an error that the
/// data they were tuned on did not. Adds the objections to `report`.
void checkIncumbents(Runner &runner, const wire::Function &function, const Goals &goals,
                     const google::protobuf::RepeatedPtrField<v1::TuneRequest::Incumbent> &incumbents,
                     v1::FunctionReport &report);

} // namespace looptune
