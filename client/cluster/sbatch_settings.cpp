#include "client/cluster/sbatch_settings.h"

#include "support/command_error.h"

#include <algorithm>
#include <array>
#include <unistd.h>

namespace looptune::slurm {
namespace {

std::string nameOf(const std::string &setting) {
  return setting.substr(0, setting.find('='));
}

Words allSbatchVariables() {
  Words variables;
  for (char **each = environ; *each; ++each)
    if (std::string_view(*each).starts_with("SBATCH_"))
      variables.emplace_back(*each);
  return variables;
}

/// sbatch uses getopt_long, so a long option may be cut short, and short ones may share a dash.
bool isReserved(const std::string &option) {
  if (option.starts_with("--"))
    return std::ranges::any_of(std::array{"--partition", "--job-name", "--array", "--clusters", "--chdir",
                                          "--output", "--error", "--wait", "--uid", "--wrap", "--test-only",
                                          "--help", "--usage", "--version"},
                               [&](std::string_view whole) { return whole.starts_with(nameOf(option)); });
  const std::size_t letter = option.find_first_not_of("HOQsv", 1);
  return option.starts_with('-') && letter != std::string::npos &&
         std::string_view("pJaMDoeWhV").find(option[letter]) != std::string_view::npos;
}

} // namespace

void checkSettings(const Words &options) {
  if (!options.empty() && !options[0].starts_with('-'))
    throw CommandError("the Slurm option `" + options[0] + "` must start with a dash, as in --account=x",
                       ExitStatus::Usage);
  for (const std::string &option : options)
    if (isReserved(option))
      throw CommandError(
          "the Slurm option `" + option +
              "` would hide or move looptune's jobs; for partitions, give looptune --partition",
          ExitStatus::Usage);
  for (const char *variable : {"SBATCH_CLUSTERS", "SLURM_CLUSTERS"})
    if (const char *value = std::getenv(variable); value && *value)
      throw CommandError(std::string(variable) +
                             " would hide or move looptune's jobs; unset it, and run this on that cluster",
                         ExitStatus::Usage);
}

Words sbatchVariables() {
  Words variables = allSbatchVariables();
  std::erase_if(variables, [](const std::string &each) {
    return isAny(nameOf(each), {"SBATCH_ARRAY_INX", "SBATCH_CLUSTERS", "SBATCH_ERROR", "SBATCH_JOB_NAME",
                                "SBATCH_OUTPUT", "SBATCH_REQUEUE", "SBATCH_WAIT"});
  });
  std::ranges::sort(variables);
  return variables;
}

void setSbatchVariables(const Words &variables) {
  for (const std::string &each : allSbatchVariables())
    unsetenv(nameOf(each).c_str());
  for (const std::string &each : variables)
    setenv(nameOf(each).c_str(), each.substr(each.find('=') + 1).c_str(), 1);
}

bool mayChooseNodes(const std::string &setting) {
  return std::ranges::none_of(
      std::array{"--account=", "--comment=", "--mail-",
                 "--nice=", "--qos=", "--time=", "--wckey=", "SBATCH_ACCOUNT=", "SBATCH_DEBUG=",
                 "SBATCH_PARTITION=", "SBATCH_QOS=", "SBATCH_TIMELIMIT=", "SBATCH_WCKEY="},
      [&](const char *start) { return setting.starts_with(start); });
}

} // namespace looptune::slurm
