#pragma once

#include "client/edit/protocol.h"

namespace looptune::edit {

/// The IR or bitcode in `file` with the wishes' hints on their loops. Of text, only the lines that get
/// metadata change, so that whatever wrote it can still read it. Throws std::runtime_error.
std::string annotateIr(const std::string &file, const std::vector<Wish> &wishes);

} // namespace looptune::edit
