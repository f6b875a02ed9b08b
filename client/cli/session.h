// What the commands that talk to the daemon have in common.
#pragma once

#include "client/cli/commands.h"
#include "looptune/client.h"

namespace looptune {

absl::StatusOr<Client> connect(const Invocation &invocation, bool start);
bool isRemote(const Invocation &invocation);

/// Throws CommandError, with `subject` before a message that is about the request.
[[noreturn]] void failWith(const absl::Status &status, const std::string &subject = "");

template <typename T>
T valueOf(absl::StatusOr<T> result, const std::string &subject = "") {
  if (!result.ok())
    failWith(result.status(), subject);
  return std::move(*result);
}

/// The options of `looptune tune`, without a kernel.
v1::TuneRequest requestFrom(const Invocation &invocation);

void printJson(const google::protobuf::Message &message);
/// And its functions' errors.
ExitStatus printAnswer(const Invocation &invocation, const v1::Answer &answer);

} // namespace looptune
