#include "client/program/profile/recordings.h"

#include "client/program/profile/callees.h"
#include "client/program/profile/cbor_file.h"
#include "client/program/profile/outputs.h"
#include "passes/formats/recording.h"
#include "support/timing_gate.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>

namespace looptune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkloadCommand, words, directory, input)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, own, outsideLoops, foreign, waiting, threads, ranks, stacks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordedWorkload, stamp, profile, sampledSeconds, recordedSeconds, files,
                                   hot, unlifted, notes)

namespace {

/// The user's command is stored apart from the findings, which another release of looptune makes afresh.
constexpr const char *commandName = "command";
constexpr const char *findingsName = "findings-" LOOPTUNE_VERSION;

fs::path listingFile(const fs::path &folder, std::size_t unit) {
  return folder / (std::to_string(unit) + ".sites");
}

RecordingPlan planFor(const RecordedWorkload &workload, const Builder &builder) {
  constexpr double leastShare = 0.005;
  constexpr double leastSeconds = 0.001;
  constexpr std::size_t mostLoops = 64;
  const Profile &profile = workload.profile;
  const double least = std::max(leastShare * profile.marked(), leastSeconds);
  RecordingPlan plan{.folder = workload.folder};
  for (const auto &[mark, seconds] : profile.own)
    if (seconds >= least)
      plan.hot.push_back(mark);
  std::ranges::sort(plan.hot, std::greater(), [&](Mark mark) { return profile.own.at(mark); });
  plan.hot.resize(std::min(plan.hot.size(), mostLoops));
  for (const auto &[mark, loop] : builder.loops())
    if (loop.fullyUnrolled && profile.within({mark}) >= least)
      plan.keptRolled.push_back(mark);
  return plan;
}

void requireSuccess(const Run &run, const WorkloadCommand &command) {
  constexpr std::size_t shownBytes = 2000;
  const absl::string_view said =
      absl::StripTrailingAsciiWhitespace(run.errors.empty() ? run.output : run.errors);
  if (!run.failure.empty())
    throw CommandError(absl::StrCat("the workload `", quoteCommand(command.words), "` ", run.failure,
                                    said.empty() ? "" : ":\n",
                                    said.substr(said.size() - std::min(said.size(), shownBytes))));
}

fs::path callsOf(const RecordedWorkload &workload, int rank) {
  return workload.folder / (recording::fileName + (rank == 0 ? "" : "." + std::to_string(rank)));
}

/// Builds the copy that records by this plan, and runs it.
Run recordOnce(RecordedWorkload &workload, const Builder &builder, const RecordingPlan &plan, Build &build) {
  const Builder::Objects objects = builder.recording(plan);
  build = builder.link(objects, true);
  workload.unlifted.clear();
  workload.sites.clear();
  for (std::size_t unit = 0; unit < objects.size(); ++unit) {
    const Listing &listing = objects[unit].listing;
    workload.unlifted.insert(listing.unlifted.begin(), listing.unlifted.end());
    for (const RecordingSite &site : listing.sites)
      workload.sites.emplace_back(site, unit);
    if (!listing.sites.empty())
      writeFile(listingFile(workload.folder, unit), encodeListing({.sites = listing.sites}));
  }
  for (int rank = 0; rank < recording::recordingRanks; ++rank) {
    writeFile(callsOf(workload, rank), "");
    fs::permissions(callsOf(workload, rank), fs::perms::owner_read | fs::perms::owner_write);
  }
  Run run = runWorkload(workload.command, build, {.limitSeconds = 30 + (20 * workload.sampledSeconds)});
  for (int rank = 1; rank < recording::recordingRanks; ++rank) {
    std::ofstream(callsOf(workload, 0), std::ios::app) << readFile(callsOf(workload, rank));
    fs::remove(callsOf(workload, rank));
  }
  workload.recordedSeconds = run.seconds;
  return run;
}

Run recordCalls(RecordedWorkload &workload, const Builder &builder, RecordingPlan plan) {
  // Each further recording reaches one call deeper into other files, or through one more pointer.
  constexpr int mostRepeats = 2;
  Build build;
  Run run = recordOnce(workload, builder, plan, build);
  for (int repeat = 0; repeat < mostRepeats && run.failure.empty(); ++repeat) {
    const RecordingPlan before = plan;
    if (!followCalls(workload, builder, build, plan))
      break;
    try {
      if (run = recordOnce(workload, builder, plan, build); run.failure.empty())
        continue;
    } catch (const CommandError &) {
      workload.notes.emplace_back("the functions that some nests call could not be taken along");
    }
    return recordOnce(workload, builder, before, build);
  }
  return run;
}

} // namespace

void defer(const RecordedWorkload &workload) {
  fs::remove_all(workload.folder);
  fs::create_directories(workload.folder);
  fs::permissions(workload.folder, fs::perms::owner_all);
  nlohmann::json given{{"command", workload.command}, {"programs", workload.programs}};
  if (workload.command.threading)
    given["threading"] = *workload.command.threading;
  saveCbor(workload.folder / commandName, given);
  writeFile(callsOf(workload, 0), "");
}

Run record(RecordedWorkload &workload, const Builder &builder) {
  constexpr double fewestSeconds = 0.05;
  const WorkloadCommand &command = workload.command;
  const Descriptor pass = TimingGate::enter();
  const Build plain = builder.link(builder.plain());
  Run sampled = runWorkload(command, plain, {.sampled = true});
  requireSuccess(sampled, command);
  workload = {.command = command,
              .programs = workload.programs,
              .stamp = builder.stamp(),
              .profile = profilesOf({&sampled.samples}, plain, builder).at(0),
              .sampledSeconds = sampled.seconds,
              .files = filesWritten(command, plain, sampled.start),
              .folder = workload.folder};
  const double own = workload.profile.marked();
  if (own < fewestSeconds)
    workload.notes.push_back(
        absl::StrFormat("`%s` spends only %.0f ms in code that was built through looptune, which is "
                        "too little to measure well",
                        quoteCommand(command.words), 1000 * own));

  defer(workload);
  const RecordingPlan plan = planFor(workload, builder);
  workload.hot = plan.hot;
  if (!plan.hot.empty()) {
    Run recorded = recordCalls(workload, builder, plan);
    if (recorded.failure.empty())
      sampled = std::move(recorded);
    else
      workload.notes.push_back(absl::StrCat("while it was recorded, `", quoteCommand(command.words), "` ",
                                            recorded.failure,
                                            "; a workload must be one that can be run again and again"));
  }
  saveCbor(workload.folder / findingsName, workload);
  return sampled;
}

fs::path folderOf(const WorkloadCommand &command, const fs::path &parent) {
  return parent /
         nameFor(absl::StrCat(quoteCommand(command.words), "\n", command.directory, "\n", command.input,
                              absl::StrJoin(command.threading.value_or(Words()), "\n")));
}

std::vector<RecordedWorkload> loadWorkloads(const fs::path &parent) {
  std::vector<RecordedWorkload> workloads;
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(parent, ignored)) {
    const fs::path &folder = entry.path();
    if (!fs::exists(folder / commandName))
      continue;
    RecordedWorkload &workload = workloads.emplace_back(RecordedWorkload{.folder = folder});
    try {
      const auto given = nlohmann::json::from_cbor(readFile(folder / commandName));
      given.at("command").get_to(workload.command);
      given.at("programs").get_to(workload.programs);
      if (given.contains("threading"))
        workload.command.threading = given["threading"].get<Words>();
      if (workload.command.words.empty())
        throw std::runtime_error("no command");
    } catch (const std::exception &) {
      throw CommandError("the workload in " + shortPath(folder) +
                         " is damaged; start afresh with `looptune record --reset`");
    }
    try {
      for (const fs::directory_entry &file : fs::directory_iterator(folder))
        if (file.path().extension() == ".sites")
          for (const RecordingSite &site : decodeListing(readFile(file)).sites)
            workload.sites.emplace_back(site, std::stoul(file.path().stem()));
      nlohmann::json::from_cbor(readFile(folder / findingsName)).get_to(workload);
    } catch (const std::exception &) {
      workload.stamp.clear();
    }
  }
  std::ranges::sort(workloads, {}, [](const RecordedWorkload &each) { return each.command.words; });
  return workloads;
}

std::string quoteCommand(const Words &words) {
  return absl::StrJoin(words, " ", [](std::string *out, const std::string &word) {
    const bool plain = !word.empty() && word.find_first_of(" \t\n'\"\\$`&|;<>()*?#~") == std::string::npos;
    absl::StrAppend(out, plain ? word : "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'");
  });
}

} // namespace looptune
