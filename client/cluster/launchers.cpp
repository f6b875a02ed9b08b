#include "client/cluster/launchers.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

namespace looptune {
namespace {

/// One option of a launcher.
struct LauncherOption {
  bool countsRanks = false;
  /// A value in the same word.
  std::string joined;
  /// The number of following words that are its values.
  std::size_t values = 0;
};

/// srun uses getopt_long, so a long option may be cut short, and short ones may share a dash.
LauncherOption optionOfSrun(const std::string &word) {
  if (!word.starts_with("--")) {
    const std::size_t letter = word.find_first_not_of("EHlOQsuvXZ", 1);
    if (letter == std::string::npos)
      return {};
    const bool isOptional = std::string_view("IKk").find(word[letter]) != std::string_view::npos;
    return {word[letter] == 'n', word.substr(letter + 1), !isOptional && letter + 1 == word.size() ? 1U : 0U};
  }
  if (const std::size_t equals = word.find('='); equals != std::string::npos)
    return {word.substr(0, equals) == "--ntasks", word.substr(equals + 1)};
  // These take no value, or one only after `=`.
  constexpr std::array alone{"--bcast",
                             "--compress",
                             "--contiguous",
                             "--disable-status",
                             "--exact",
                             "--exclusive",
                             "--external-launcher",
                             "--hold",
                             "--immediate",
                             "--kill-on-bad-exit",
                             "--label",
                             "--multi-prog",
                             "--nice",
                             "--no-allocate",
                             "--no-kill",
                             "--oom-kill-step",
                             "--overcommit",
                             "--overlap",
                             "--oversubscribe",
                             "--preserve-env",
                             "--propagate",
                             "--pty",
                             "--quiet",
                             "--quit-on-interrupt",
                             "--reboot",
                             "--resv-ports",
                             "--send-libs",
                             "--spread-job",
                             "--test-only",
                             "--unbuffered",
                             "--use-min-nodes",
                             "--verbose",
                             "--wait-for-children",
                             "--x11"};
  const bool isAlone = word != "--wait" && std::ranges::any_of(alone, [&](std::string_view whole) {
                         return whole.starts_with(word);
                       });
  return {word == "--ntasks", "", isAlone ? 0U : 1U};
}

/// For Open MPI, MPICH and Intel MPI, which take one dash or two.
LauncherOption optionOfMpi(const std::string &word, const std::string &next) {
  const std::size_t equals = std::min(word.find('='), word.size());
  const std::size_t start = std::min(word.find_first_not_of('-'), equals);
  const std::string name = word.substr(start, equals - start);
  const bool countsRanks = isAny(name, {"n", "np", "c"});
  if (equals < word.size())
    return {countsRanks, word.substr(equals + 1)};
  if (isAny(name, {"env", "genv"}))
    return {.values = next.find('=') == std::string::npos ? 2U : 1U};
  if (name.ends_with("mca"))
    return {.values = 2};
  const bool takesValue = isAny(name, {"am",
                                       "app",
                                       "arch",
                                       "bind-to",
                                       "binding",
                                       "bootstrap",
                                       "cartofile",
                                       "cf",
                                       "configfile",
                                       "cpu-list",
                                       "cpu-set",
                                       "cpus-per-proc",
                                       "cpus-per-rank",
                                       "debugger",
                                       "default-hostfile",
                                       "demux",
                                       "display",
                                       "envlist",
                                       "errfile-pattern",
                                       "f",
                                       "genvlist",
                                       "H",
                                       "hnp",
                                       "host",
                                       "hostfile",
                                       "hosts",
                                       "iface",
                                       "launch-agent",
                                       "launcher",
                                       "launcher-exec",
                                       "machine",
                                       "machinefile",
                                       "map-by",
                                       "max-restarts",
                                       "max-vm-size",
                                       "membind",
                                       "N",
                                       "npernode",
                                       "npersocket",
                                       "ompi-server",
                                       "outfile-pattern",
                                       "output",
                                       "output-filename",
                                       "path",
                                       "perhost",
                                       "personality",
                                       "ppn",
                                       "ppr",
                                       "prefix",
                                       "preload-files",
                                       "prepend-pattern",
                                       "rank-by",
                                       "rankfile",
                                       "report-events",
                                       "report-pid",
                                       "report-uri",
                                       "rf",
                                       "rmk",
                                       "runtime-options",
                                       "stdin",
                                       "timeout",
                                       "tune",
                                       "wd",
                                       "wdir",
                                       "x",
                                       "xml-file",
                                       "xterm"});
  return {countsRanks, "", countsRanks || takesValue ? 1U : 0U};
}

/// `words` are the options for one program, that program and its arguments.
unsigned ranksOfProgram(std::span<const std::string> words, bool isSrun) {
  unsigned ranks = 0;
  while (!words.empty() && words[0].starts_with('-') && words[0] != "--") {
    const std::string next = words.size() > 1 ? words[1] : "";
    const LauncherOption option = isSrun ? optionOfSrun(words[0]) : optionOfMpi(words[0], next);
    if (unsigned count = 0;
        option.countsRanks && absl::SimpleAtoi(option.values > 0 ? next : option.joined, &count))
      ranks = count;
    words = words.subspan(std::min(1 + option.values, words.size()));
  }
  return ranks;
}

} // namespace

unsigned ranksAskedBy(const Words &command) {
  const auto stemOf = [](const std::string &word) { return std::filesystem::path(word).stem().string(); };
  const auto launcher = std::ranges::find_if(command, [&](const std::string &word) {
    return word.find('=') == std::string::npos && isAny(stemOf(word), {"srun", "mpirun", "mpiexec"});
  });
  // A colon starts another program, with ranks of its own.
  unsigned ranks = 0;
  for (auto start = launcher; start != command.end();) {
    const auto end = std::find(start + 1, command.end(), ":");
    ranks += ranksOfProgram({start + 1, end}, stemOf(*launcher) == "srun");
    start = end;
  }
  return ranks;
}

} // namespace looptune
