#pragma once

#include "client/edit/protocol.h"

namespace looptune {

/// What looptune-edit does for C, for the `do` statement at a wish's line. `text` is that of the wish's file.
edit::Outcome planDirectives(const std::string &text, const edit::Wish &wish, bool replaceOwn);

} // namespace looptune
