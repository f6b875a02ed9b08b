#pragma once

#include "client/edit/finder.h"

namespace looptune::edit {

/// The bytes to add so that clang sees the wish's pragmas, and no others, on the loop, and other compilers
/// see what they saw before. Only looptune's own earlier lines are ever removed.
Outcome plan(const Wish &wish, const FoundLoop &loop, bool replaceOwn);

} // namespace looptune::edit
