// What the commands that talk to the daemon have in common.
#pragma once

#include "client/cli/commands.h"
#include "client/display/status.h"
#include "looptune/client.h"

namespace looptune {

absl::StatusOr<Client> connect(const Invocation &invocation, bool start);
bool isRemote(const Invocation &invocation);

/// Makes a request from the options of `looptune tune`. It has no kernel yet.
v1::TuneRequest requestFrom(const Invocation &invocation);

void printJson(const google::protobuf::Message &message);
/// Prints the answer, and its functions' errors on standard error.
ExitStatus printAnswer(const Invocation &invocation, const v1::Answer &answer);

} // namespace looptune
