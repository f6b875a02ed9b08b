#pragma once

namespace google::protobuf {
class Message;
}

namespace looptune {

/// Whether a newer release put something in the message, at any depth, that this one would drop.
bool hasUnknownFields(const google::protobuf::Message &message);

} // namespace looptune
