#include "client/program/profile/ranks.h"

#include "client/program/profile/cbor_file.h"
#include "passes/formats/recording.h"
#include "support/command_error.h"
#include "support/installation.h"
#include "support/process.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include <csignal>

namespace looptune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Frame, binary, address, running)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stack, frames, library, waiting)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Samples, seconds, threads)

namespace {

constexpr const char *binariesName = "binaries";
constexpr const char *extension = ".samples";

} // namespace

bool launchesRanks(const Words &command) {
  const auto first = std::ranges::find_if(
      command, [](const std::string &word) { return word != "env" && word.find('=') == std::string::npos; });
  return first != command.end() && isAny(fs::path(*first).stem(), {"srun", "mpirun", "mpiexec"});
}

unsigned ranksAskedBy(const Words &command) {
  for (std::size_t at = 0; at < command.size() && launchesRanks(command); ++at)
    for (const std::string_view option : {"-np", "-n", "--np", "--ntasks=", "--ntasks"}) {
      const bool apart = command[at] == option && at + 1 < command.size();
      if (unsigned count = 0;
          command[at].starts_with(option) &&
          absl::SimpleAtoi(apart ? command[at + 1] : command[at].substr(option.size()), &count))
        return count;
    }
  return 0;
}

Words prepareRanks(const fs::path &folder, const std::vector<fs::path> &binaries) {
  fs::remove_all(folder);
  fs::create_directories(folder);
  saveCbor(folder / binariesName, Words(binaries.begin(), binaries.end()));
  return {absl::StrCat(recording::samplerVariable, "=", siblingExecutable("looptune-cli").string()),
          absl::StrCat(recording::samplesVariable, "=", folder.string())};
}

void collectRanks(const fs::path &folder, Samples &samples) {
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    if (entry.path().extension() == extension) {
      const auto rank = nlohmann::json::from_cbor(readFile(entry)).get<Samples>();
      for (const auto &[stack, seconds] : rank.seconds)
        samples.seconds[stack] += seconds;
      samples.threads = std::max(samples.threads, rank.threads);
      ++samples.ranks;
    }
  fs::remove_all(folder);
}

int sampleRank(const Words &command) {
  const char *named = std::getenv(recording::samplesVariable);
  if (!named || command.empty())
    throw CommandError("`sample` is only for the ranks of a workload", ExitStatus::Usage);
  const fs::path folder = named;
  const auto binaries = nlohmann::json::from_cbor(readFile(folder / binariesName)).get<Words>();
  const pid_t child =
      startProcess({.command = command, .signalIfOrphaned = SIGKILL, .beforeExec = attachProfiler});
  Samples samples;
  const int status = sampleUntilExit(child, {binaries.begin(), binaries.end()}, samples, [] {});
  saveCbor(folder / absl::StrCat(hostName(), "-", child, extension), samples);
  return status;
}

} // namespace looptune
