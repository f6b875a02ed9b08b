#pragma once

#include "client/program/profile/recordings.h"
#include "client/program/validate/candidates.h"
#include "looptune/client.h"
#include "support/deadline.h"

namespace looptune {

struct ProgramSettings {
  /// It has the permissions, the least gain and any budget.
  v1::TuneRequest request;
  bool comparesOutputs = true;
  /// From `--allow clang`.
  bool mayHandOver = false;
  /// From `--loop`. If there are any, only the nests at these places are tuned.
  Words places;
  /// Where a tuning notes what it has judged, for the one after an edit. It may be empty.
  std::filesystem::path lastTuning;
};

/// In seconds: the user's, or else one that suits the workloads.
double budgetFor(const v1::TuneRequest &settings, const std::vector<RecordedWorkload> &workloads);

/// Tunes a program on its recorded workloads. Entries of `lock` that still hold stay as they are.
v1::ProgramReport tuneProgram(const Client &client, const ProgramSettings &settings, const Builder &builder,
                              const std::vector<RecordedWorkload> &workloads, Lock &lock);

/// The hot loops at these places, which are FILE:LINE, and those inside them; all if there is no place.
/// Throws CommandError if a place has none.
std::set<Mark> selectLoops(const Words &places, const Builder &builder,
                           const std::vector<RecordedWorkload> &workloads);

/// Gives the report its hot loops, with the nests that take most time first, and says where the rest of the
/// time goes.
void reportLoops(Candidates &candidates, const Builder &builder,
                 const std::vector<RecordedWorkload> &workloads, v1::ProgramReport &report);
/// Gives the report the nests of the hot loops, and gives each loop of `candidates` its place in them.
void reportNests(Candidates &candidates, const Builder &builder, v1::ProgramReport &report);
/// The part of the run that a loop takes without the loops inside it, as a mean over the workloads.
double shareOf(Mark mark, const std::vector<RecordedWorkload> &workloads);
/// The same, without the program's functions that it calls.
double ownShareOf(Mark mark, const std::vector<RecordedWorkload> &workloads);

/// Has the daemon search the recorded nests, the hottest first. All copies of a loop go in one kernel, so
/// that a hint is judged on their sum. Gives each loop of `candidates` its method or its obstacle, and adds a
/// group for each kernel. `settings` has the permissions and the least gain.
void nominateByReplay(const Client &client, const v1::TuneRequest &settings, const Builder &builder,
                      const std::vector<RecordedWorkload> &workloads, const Lock &lock,
                      const Deadline &deadline, Candidates &candidates);

/// Adds a group for each file whose loops take enough of the run, leaving out those with `winners` or
/// `carried` entries.
void addWideMoves(const Builder &builder, const std::vector<RecordedWorkload> &workloads, const Lock &carried,
                  const Choice &winners, bool guards, Candidates &candidates);

/// Replaces the entries of the answer's functions by their winners, in a lock whose folder is `root`. The
/// answer is for the file that `compilation` compiles. `notes` gets a line for each entry that goes, and for
/// each that stays although this compile lacks its loop.
v1::LockUpdate lockWinners(const Compilation &compilation, const v1::Answer &answer,
                           const v1::TuneRequest &settings, const std::filesystem::path &root, Lock &lock,
                           Words *notes = nullptr);

struct PragmaOutcome {
  std::vector<v1::SourceEdit> edits;
  std::string patch;
  bool complete = true;
  /// Names each entry of another build that a pragma has replaced.
  Words notes;
};

/// Writes a lock's entries into the sources as pragmas, where one says the same, and takes those out of
/// `lock`. With `diff`, only makes a patch. `folder` is a Builder's.
PragmaOutcome turnIntoPragmas(const Project &project, const std::filesystem::path &root,
                              const std::filesystem::path &folder, bool diff, bool replaceOwn, Lock &lock);

} // namespace looptune
