#include "daemon/service/calls.h"

#include "daemon/service/log.h"
#include "daemon/service/rejection.h"
#include "proto/failure.h"
#include "proto/validation.h"
#include "support/connection.h"

#include <grpc/grpc_security_constants.h>

namespace looptune {
namespace {

std::string textOf(const grpc::string_ref &text) {
  constexpr std::size_t longestName = 200;
  return {text.data(), std::min(text.size(), longestName)};
}

Caller callerOf(const grpc::ServerContext &context) {
  if (context.peer().starts_with("unix:")) {
    const auto named = context.client_metadata().find(clientHeader);
    return {.name = named == context.client_metadata().end() ? "local" : textOf(named->second)};
  }
  const auto names = context.auth_context()->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME);
  if (names.empty() || names[0].empty())
    throw Rejection(absl::StatusCode::kUnauthenticated, "the client's certificate has no common name (CN)");
  return {textOf(names[0]), textOf(names[0])};
}

} // namespace

grpc::Status serveCall(grpc::ServerContext &context, const google::protobuf::Message &request,
                       const std::function<void(const Caller &)> &body) {
  Caller caller;
  try {
    caller = callerOf(context);
    requireUnderstood(request);
    body(caller);
    return grpc::Status::OK;
  } catch (const Cancelled &) {
    return {grpc::StatusCode::CANCELLED, "the job was cancelled"};
  } catch (const std::exception &error) {
    auto code = grpc::StatusCode::INTERNAL;
    if (const auto *failure = dynamic_cast<const Failure *>(&error);
        failure && failure->code() != v1::Error::INTERNAL)
      code = grpc::StatusCode::INVALID_ARGUMENT;
    if (const auto *refusal = dynamic_cast<const Rejection *>(&error)) {
      code = static_cast<grpc::StatusCode>(refusal->code);
      if (refusal->retrySeconds > 0)
        context.AddTrailingMetadata(retryTrailer, std::to_string(std::lround(1000 * refusal->retrySeconds)));
    }
    if (code == grpc::StatusCode::INTERNAL)
      logError("call failed", {{"client", caller.name}, {"error", error.what()}});
    else
      logEvent("call refused", {{"client", caller.name}, {"reason", error.what()}});
    // The message travels in a header, which gRPC caps at 8 KiB once escaped.
    constexpr std::size_t longestMessage = 2500;
    return {code, std::string(error.what()).substr(0, longestMessage)};
  }
}

void requireUnderstood(const google::protobuf::Message &request) {
  if (hasUnknownFields(request))
    throw Rejection(absl::StatusCode::kInvalidArgument,
                    "the request has an option that looptuned " LOOPTUNE_VERSION
                    " does not know; upgrade the daemon");
}

void requireLocal(const Caller &caller, const std::string &action) {
  if (!caller.isLocal())
    throw Rejection(absl::StatusCode::kPermissionDenied, action + " is only for the daemon's own socket");
}

} // namespace looptune
