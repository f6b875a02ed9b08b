#include "client/cli/tune_forms.h"

#include <algorithm>

namespace looptune {

ExitStatus tuneAnything(const Invocation &invocation,
                        const std::function<bool(const char *option)> &isGiven) {
  const auto refuse = [&](std::initializer_list<const char *> options, const char *why) {
    for (const char *option : options)
      if (isGiven(option))
        throw CommandError(option + std::string(why), ExitStatus::Usage);
  };
  if (!invocation.file.empty())
    refuse({"--name"}, " is for a recorded program, and goes with no FILE");
  if (!invocation.file.empty() && !invocation.writeLock)
    refuse({"--lock"}, " is for a recorded program, or for a FILE with --write-lock");
  if (isIr(invocation.file))
    refuse({"--write-lock"}, " takes a source file");
  if (!invocation.file.empty() && std::ranges::count(invocation.allow, "clang") > 0)
    throw CommandError("--allow clang is for a recorded program, and goes with no FILE", ExitStatus::Usage);
  if (invocation.files.size() > 1 && (!invocation.slurm || invocation.run))
    throw CommandError("name one FILE; only --slurm takes several, and not with --run", ExitStatus::Usage);
  if (!invocation.run)
    refuse({"--exit-status"}, " is for --run, or for `looptune record`");
  if (!invocation.file.empty() && !invocation.run) {
    refuse({"--ignore-output"}, " is for a whole program; add --run");
    if (invocation.detach && !invocation.slurm)
      refuse({"--apply", "--write-lock", "--diff", "--report", "--benchmark-out"},
             " goes with --detach only under --slurm");
    return invocation.slurm ? tuneOnCluster(invocation) : tune(invocation);
  }
  refuse({"--function", "--line", "--arg", "--benchmark-out"},
         " is for the functions of a FILE, without --run");
  if (!invocation.slurm)
    refuse({"--detach"}, " is for the functions of a FILE, or for --slurm");
  if (invocation.file.empty())
    refuse({"--run", "--link", "--apply", "--diff"}, " needs a FILE");
  if (invocation.file.empty() && invocation.compile.flags)
    throw CommandError("flags after -- need a FILE; a recorded program has its build's", ExitStatus::Usage);
  if (invocation.slurm)
    return tuneOnCluster(invocation);
  return invocation.file.empty() ? tuneRecorded(invocation) : tuneOneFile(invocation);
}

} // namespace looptune
