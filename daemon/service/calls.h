// What all RPCs have in common.
#pragma once

#include "daemon/service/task.h"

#include <grpcpp/server_context.h>

namespace looptune {

/// Runs the body of a call for whoever made it, and turns what it throws into a status.
grpc::Status serveCall(grpc::ServerContext &context, const google::protobuf::Message &request,
                       const std::function<void(const Caller &)> &body);

/// Throws Rejection if the request has unknown fields, since a newer client's option must not be ignored.
void requireUnderstood(const google::protobuf::Message &request);
void requireLocal(const Caller &caller, const std::string &action);

} // namespace looptune
