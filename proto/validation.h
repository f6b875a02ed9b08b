// Checks on messages that both the daemon and the command line make.
#pragma once

#include "looptune/v1/store.pb.h"

namespace looptune {

/// Why an imported answer is malformed; empty if a store could have written it.
std::string faultOf(const v1::StoredAnswer &answer);

/// Whether a newer release put something in the message, at any depth, that this one would drop.
bool hasUnknownFields(const google::protobuf::Message &message);

} // namespace looptune
