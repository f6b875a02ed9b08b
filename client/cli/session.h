// What the commands that talk to the daemon have in common.
#pragma once

#include "client/cli/commands.h"
#include "client/cli/report/reports.h"
#include "client/display/status.h"
#include "client/toolchain/driver.h"
#include "looptune/client.h"

namespace looptune {

absl::StatusOr<Client> connect(const Invocation &invocation, bool start);
bool isRemote(const Invocation &invocation);

/// Makes a request from the options of `looptune tune`. It has no kernel yet.
v1::TuneRequest requestFrom(const Invocation &invocation);

/// As Compilation::find, but a folder with no compile_commands.json gives what `looptune cc` noted there.
Compilation findCompilation(const std::string &file, Compilation::Choices choices);
/// Sets the functions and loops that the options name.
void select(const Invocation &invocation, v1::Kernel &kernel);

void noteCompilation(const Compilation &compilation, v1::Answer &answer);
TextStyle styleOf(const Invocation &invocation);
/// Writes any lock, and the reports and edits that the options ask for. Returns what failed.
Words deliver(const Invocation &invocation, const CompiledFile &compiled, v1::Answer &answer,
              const std::function<void()> &lockWinners = nullptr);
/// Errors go to standard error in every format, so that a script's log shows them.
ExitStatus reportErrors(const v1::Answer &answer);

/// Adds the work that was sent to Slurm and is not collected yet.
void addBatches(v1::JobList &list);

/// Prints a line for the user on standard error.
void say(const std::string &text);
ExitStatus printJob(const Invocation &invocation, const std::string &id);
void printJson(const google::protobuf::Message &message);
/// Prints the answer, and its functions' errors on standard error.
ExitStatus printAnswer(const Invocation &invocation, const v1::Answer &answer);

} // namespace looptune
