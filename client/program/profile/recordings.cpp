#include "client/program/profile/recordings.h"

#include "client/cc/command_log.h"
#include "client/program/profile/callees.h"
#include "client/program/profile/cbor_file.h"
#include "client/program/view/starting_state.h"
#include "passes/formats/recording.h"
#include "support/paths.h"
#include "support/timing_gate.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>

namespace looptune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkloadCommand, words, directory, input)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, kind, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, own, outsideLoops, foreign, waiting, threads, ranks, stacks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordedWorkload, stamp, profile, sampledSeconds, recordedSeconds, hot,
                                   unlifted, notes)

namespace {

/// The user's command is stored apart from the findings, which another release of looptune makes afresh.
constexpr const char *commandName = "command";
constexpr const char *findingsName = "findings-" LOOPTUNE_VERSION;
constexpr const char *startName = "start";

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
  if (!run.failure.empty())
    throw CommandError(absl::StrCat("the workload `", quoteCommand(command.words), "` ", run.failure,
                                    run.lastWords.empty() ? "" : ":\n", run.lastWords));
}

fs::path callsOf(const RecordedWorkload &workload, int rank) {
  return workload.folder / (recording::fileName + (rank == 0 ? "" : "." + std::to_string(rank)));
}

/// Builds the copy that records by this plan, and runs it.
Run recordOnce(RecordedWorkload &workload, const Builder &builder, WorkloadRunner &runner,
               const RecordingPlan &plan, Build &build) {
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
  Run run = runner.run(workload.command, build, {.limitSeconds = 30 + (20 * workload.sampledSeconds)});
  for (int rank = 1; rank < recording::recordingRanks; ++rank) {
    std::ofstream(callsOf(workload, 0), std::ios::app) << readFile(callsOf(workload, rank));
    fs::remove(callsOf(workload, rank));
  }
  workload.recordedSeconds = run.seconds;
  return run;
}

Run recordCalls(RecordedWorkload &workload, const Builder &builder, WorkloadRunner &runner,
                RecordingPlan plan) {
  // Each further recording reaches one call deeper into other files, or through one more pointer.
  constexpr int mostRepeats = 2;
  Build build;
  Run run = recordOnce(workload, builder, runner, plan, build);
  for (int repeat = 0; repeat < mostRepeats && run.failure.empty(); ++repeat) {
    const RecordingPlan before = plan;
    if (!followCalls(workload, builder, build, plan))
      break;
    try {
      if (run = recordOnce(workload, builder, runner, plan, build); run.failure.empty())
        continue;
    } catch (const CommandError &) {
      workload.notes.emplace_back("the functions that some nests call could not be taken along");
    }
    return recordOnce(workload, builder, runner, before, build);
  }
  return run;
}

/// The state folder around a workload's, by which a move of the checkout is seen.
fs::path homeOf(const fs::path &folder) {
  return resolved(stateAround(folder).value_or(folder));
}

void saveCommand(const RecordedWorkload &workload) {
  saveCbor(workload.folder / commandName, {{"command", workload.command},
                                           {"programs", workload.programs},
                                           {"environment", workload.command.environment},
                                           {"start", workload.command.startingState},
                                           {"exit status", workload.command.exitStatus},
                                           {"state", homeOf(workload.folder)}});
  fs::permissions(workload.folder / commandName, fs::perms::owner_read | fs::perms::owner_write);
}

void loadCommand(RecordedWorkload &workload) {
  const auto given = nlohmann::json::from_cbor(readFile(workload.folder / commandName));
  WorkloadCommand &command = workload.command;
  given.at("command").get_to(command);
  given.at("programs").get_to(workload.programs);
  given.at("environment").get_to(command.environment);
  command.exitStatus = given.value("exit status", 0);
  if (command.words.empty())
    throw std::runtime_error("no command");
  const Relocation relocated = Relocation::between(given.at("state"), homeOf(workload.folder));
  for (Words *words : {&command.words, &command.environment, &workload.programs})
    std::ranges::transform(*words, words->begin(), relocated);
  command.directory = relocated(command.directory);
  command.input = relocated(command.input);
  for (const auto &[path, entry] : given.at("start").get<Entries>())
    command.startingState[relocated(path)] = {entry.kind, relocated(entry.text)};
}

} // namespace

void defer(const RecordedWorkload &workload) {
  fs::create_directories(workload.folder);
  fs::permissions(workload.folder, fs::perms::owner_all);
  saveCommand(workload);
  for (const fs::path &file : childrenOf(workload.folder))
    if (file.filename() != commandName &&
        (file.filename() != startName || workload.command.startingState.empty()))
      fs::remove_all(file);
  writeFile(callsOf(workload, 0), "");
}

void saveStartingState(RecordedWorkload &workload, const std::set<fs::path> &paths) {
  workload.command.startingState = keepStartingState(paths, resolved(workload.folder / startName));
  saveCommand(workload);
}

std::set<fs::path> record(RecordedWorkload &workload, const Builder &builder) {
  constexpr double fewestSeconds = 0.05;
  const WorkloadCommand &command = workload.command;
  const Descriptor pass = TimingGate::enter();
  const Build plain = builder.link(builder.plain());
  fs::create_directories(workload.folder);
  WorkloadRunner runner = WorkloadRunner::open(builder, {command}, {resolved(workload.folder)});
  const Run sampled = runner.run(command, plain, {.sampled = true, .readsOutputs = true});
  requireSuccess(sampled, command);
  workload = {.command = command,
              .programs = workload.programs,
              .stamp = builder.stamp(),
              .profile = profilesOf({&sampled.samples}, plain, builder).at(0),
              .sampledSeconds = sampled.seconds,
              .folder = workload.folder};
  if (!runner.obstacle().empty())
    workload.notes.push_back(
        absl::StrCat(runner.obstacle(),
                     ", so workloads run in a scratch copy of the project and of the files that they name; "
                     "what they write elsewhere is really written, in each run"));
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
    if (const Run recorded = recordCalls(workload, builder, runner, plan); !recorded.failure.empty())
      workload.notes.push_back(absl::StrCat("while it was recorded, `", quoteCommand(command.words), "` ",
                                            recorded.failure, "; a workload must do the same each time"));
  }
  saveCbor(workload.folder / findingsName, workload);
  return sampled.changes;
}

fs::path folderOf(const WorkloadCommand &command, const fs::path &parent) {
  Words threading;
  std::ranges::copy_if(command.environment, std::back_inserter(threading), isAboutThreads);
  std::ranges::sort(threading);
  return parent / nameFor(absl::StrCat(quoteCommand(command.words), "\n", command.directory, "\n",
                                       command.input, absl::StrJoin(threading, "\n")));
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
      loadCommand(workload);
    } catch (const std::exception &) {
      throw CommandError(
          "the workload in " + shortPath(folder) +
          " is damaged, or was recorded by an earlier release; start afresh with `looptune record --reset`");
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

} // namespace looptune
