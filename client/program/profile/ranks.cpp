#include "client/program/profile/ranks.h"

#include "client/program/profile/cbor_file.h"
#include "passes/formats/recording.h"
#include "support/command_error.h"
#include "support/installation.h"
#include "support/process.h"

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include <csignal>

namespace looptune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Frame, binary, address, running)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stack, frames, library, waiting)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Samples, seconds, threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Redirection, root, guarded, shared)

namespace {

constexpr const char *tracingName = "tracing";
constexpr const char *extension = ".samples";

} // namespace

bool launchesRanks(const Words &command) {
  const auto first = std::ranges::find_if(
      command, [](const std::string &word) { return word != "env" && word.find('=') == std::string::npos; });
  return first != command.end() && isAny(fs::path(*first).stem(), {"srun", "mpirun", "mpiexec"});
}

Entries prepareRanks(const fs::path &folder, const Build &build, const Tracing &tracing) {
  nlohmann::json json{{"samples", tracing.samples}, {"binaries", tracing.binaries}};
  if (tracing.redirection)
    json["redirection"] = *tracing.redirection;
  saveCbor(folder / tracingName, json);
  Entries notes;
  for (const auto &[binary, copy] : build)
    notes[binary.native() + recording::tracerNoteSuffix] = {
        Entry::Kind::Text, siblingExecutable("looptune-cli").native() + '\0' + folder.native() + '\0'};
  return notes;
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
}

int sampleRank(const Words &words) {
  if (words.size() < 2 || !isRegularFile(fs::path(words[0]) / tracingName))
    throw CommandError("`sample` is only for the ranks of a workload", ExitStatus::Usage);
  const fs::path folder = words[0];
  const auto json = nlohmann::json::from_cbor(readFile(folder / tracingName));
  Tracing tracing{json.at("samples"), json.at("binaries")};
  if (json.contains("redirection") && canStopAtPaths())
    tracing.redirection = json["redirection"].get<Redirection>();
  const pid_t child = startProcess({.command = {words.begin() + 1, words.end()},
                                    .signalIfOrphaned = SIGKILL,
                                    .prepare = [&] { return !tracing.redirection || stopAtPaths(); },
                                    .beforeExec = attachProfiler});
  Samples samples;
  const int status = traceUntilExit(child, tracing, samples);
  if (tracing.samples)
    saveCbor(folder / absl::StrCat(hostName(), "-", child, extension), samples);
  return status;
}

} // namespace looptune
