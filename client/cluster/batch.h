// How work runs on a cluster. A *batch* is a folder in the user's home, which the nodes share:
//
//   plan              the command, and for each partition its *items*: functions, or one whole program
//   tasks/PART-N      the items of one task of a job array
//   started/          a file for each start of an item
//   results/PART-N    an item's answer, written as soon as it is there
//   logs/             Slurm's output
//
// planning.h fills the plan with what the store lacks, dispatcher.h keeps arrays in the queue until each item
// has a result, node.h is one task, and results.h brings the answers home. Any step can go on from the files
// alone.
#pragma once

#include "looptune/batch/batch.pb.h"
#include "support/files.h"
#include "support/strings.h"

#include <map>
#include <optional>

namespace looptune {

class Batch {
public:
  explicit Batch(fs::path folder) : folder_(std::move(folder)) {}
  /// The user's batch with this id, which need not exist. Throws CommandError for a malformed id.
  static Batch withId(const std::string &id);
  /// The same command in the same folder has the same batch, so that it takes up the work where that stands.
  static Batch forCommand(const Words &arguments);
  static bool isId(const std::string &id) { return id.starts_with("slurm-"); }
  static std::vector<Batch> all();

  [[nodiscard]] const fs::path &folder() const { return folder_; }
  [[nodiscard]] std::string id() const { return folder_.filename(); }
  [[nodiscard]] std::string jobName() const { return "looptune-" + id(); }
  [[nodiscard]] bool exists() const { return isRegularFile(folder_ / "plan"); }
  /// Makes the folder, and keeps other commands from the batch while the result lives. Empty if another has
  /// it.
  [[nodiscard]] std::optional<Descriptor> hold() const;
  void remove() const;

  [[nodiscard]] batch::Plan plan() const;
  void save(const batch::Plan &plan) const;
  [[nodiscard]] fs::path taskFile(unsigned part, unsigned task) const;

  void noteStart(unsigned part, unsigned item) const;
  /// These two are by item.
  [[nodiscard]] std::map<unsigned, unsigned> starts(unsigned part) const;
  [[nodiscard]] std::vector<bool> finished(unsigned part, std::size_t items) const;
  [[nodiscard]] fs::path resultFile(unsigned part, unsigned item) const;
  void saveResult(unsigned part, unsigned item, const batch::Result &result) const;
  /// The last line that a task or Slurm logged; empty if there is none.
  [[nodiscard]] std::string lastWords() const;

  /// Tells the command that holds the batch to stop.
  void markCancelled() const { writeFile(folder_ / "cancelled", ""); }
  [[nodiscard]] bool isCancelled() const { return isRegularFile(folder_ / "cancelled"); }

private:
  fs::path folder_;
};

/// Writes the message so that it is whole even if the host then fails.
void writeMessage(const fs::path &file, const google::protobuf::Message &message);
/// Throws CommandError if the file is missing or damaged.
void readMessage(const fs::path &file, google::protobuf::Message &message);

} // namespace looptune
