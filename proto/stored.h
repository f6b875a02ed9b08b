#pragma once

#include "looptune/v1/store.pb.h"

namespace looptune {

/// Why no store could have had the answer; empty if one could.
std::string faultOf(const v1::StoredAnswer &answer);

} // namespace looptune
