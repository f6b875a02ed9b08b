#include "client/cluster/dispatcher.h"

#include "passes/formats/recording.h"
#include "support/command_error.h"
#include "support/installation.h"

#include <absl/strings/str_cat.h>

#include <cmath>
#include <span>

namespace looptune {
namespace {

/// An item is started this often at most, and so many arrays in a row may end without a result.
constexpr unsigned mostTries = 3;

/// It takes its paths as arguments, so no text of the user's is ever read by a shell.
constexpr const char *script = R"(#!/bin/sh
LOOPTUNE_HOME=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/looptune.XXXXXX" || mktemp -d /tmp/looptune.XXXXXX) || exit
export LOOPTUNE_HOME
trap 'rm -rf "$LOOPTUNE_HOME"' EXIT
trap 'exit 143' TERM
"$@"
)";

unsigned divideUp(std::size_t total, std::size_t each) {
  return static_cast<unsigned>((total + each - 1) / each);
}

/// What the store holds of replays on this CPU, so that a program's task need not search them again.
v1::StoredAnswers knownReplays(const Client &client, const batch::Node &node) {
  constexpr int mostAnswers = 256;
  v1::ListRequest request;
  request.set_function(replayerSymbol);
  request.set_whole(true);
  v1::StoredAnswers known;
  std::ignore = client.list(request, [&](const v1::StoredAnswer &answer) {
    if (answer.machine().cpu_model() == node.machine().cpu_model() && answer.owner().empty() &&
        !answer.report().has_error())
      *known.add_answers() = answer;
    return known.answers_size() < mostAnswers;
  });
  return known;
}

/// The search time of one function: an even share of any budget.
double budgetOfItem(const batch::Plan &plan, const batch::Part &part) {
  // These are as in the daemon, which sees only one function of a task at a time. Few need all of it.
  constexpr double usual = 30;
  constexpr double leastUseful = 1;
  const double whole = plan.settings().budget_seconds();
  return whole == 0 ? usual : std::max(whole / part.items_size(), leastUseful);
}

class Dispatcher {
public:
  Dispatcher(const Batch &batch, const Client &client, batch::Plan &plan, unsigned number)
      : batch_(batch), client_(client), plan_(plan), number_(number),
        part_(*plan.mutable_parts(static_cast<int>(number))) {}

  /// Returns how many tasks it submitted. With `mayWait`, a refusal may be for the batch's other jobs, and is
  /// not final.
  unsigned run(bool mayWait) {
    const std::vector<unsigned> items = itemsToTry();
    if (items.empty())
      return 0;
    const slurm::Partition partition = slurm::describe(part_.partition());
    const std::string refusal = submit(items, partition);
    if (refusal.empty() || (mayWait && partition.nodes > 0))
      return tasks_;
    // Slurm has taken this part's tasks before, so the refusal may pass.
    if (part_.tasks() > 0)
      throw CommandError(refusal);
    // Once a task has run there may be results to collect, so the batch goes on.
    if (partition.nodes == 0 ||
        std::ranges::all_of(plan_.parts(), [](const batch::Part &each) { return each.tasks() == 0; }))
      throw Refused(refusal);
    for (const unsigned item : items)
      giveUp(item, refusal);
    return 0;
  }

private:
  void giveUp(unsigned item, const std::string &reason) const {
    batch::Result result;
    result.set_error(reason);
    batch_.saveResult(number_, item, result);
  }

  std::vector<unsigned> itemsToTry() {
    const auto why = [&](const char *what) {
      const std::string said = batch_.lastWords();
      return absl::StrCat(what, " ", mostTries, " times",
                          said.empty() ? "; do the nodes share " + batch_.folder().string() + "?"
                                       : "; the last log ends: " + said);
    };
    const std::vector<bool> finished = batch_.finished(number_, part_.items_size());
    std::map<unsigned, unsigned> starts = batch_.starts(number_);
    std::vector<unsigned> items;
    for (unsigned item = 0; item < finished.size(); ++item)
      if (!finished[item] && starts[item] >= mostTries)
        giveUp(item, why("its task was ended before it finished,"));
      else if (!finished[item])
        items.push_back(item);
    // After a refusal no array has run, so it does not count again.
    if (part_.left() > 0)
      part_.set_fruitless(items.size() < part_.left() ? 0 : part_.fruitless() + 1);
    part_.clear_left();
    if (part_.fruitless() < mostTries)
      return items;
    const std::string reason = why("the tasks ended without any result");
    for (const unsigned item : items)
      giveUp(item, reason);
    return {};
  }

  void writeTasks(std::span<const unsigned> items, const Packing &packing) const {
    const unsigned count = packing.tasks;
    batch::Task blank;
    batch::Plan &shared = *blank.mutable_plan();
    *shared.mutable_arguments() = plan_.arguments();
    shared.set_directory(plan_.directory());
    *shared.mutable_settings() = plan_.settings();
    // Under a short time limit, a longer search would never finish.
    if (const double most = 60.0 * packing.minutes / 2; plan_.settings().budget_seconds() > 0)
      shared.mutable_settings()->set_budget_seconds(std::min(budgetOfItem(plan_, part_), most));
    *shared.mutable_links() = plan_.links();
    shared.set_ranks(plan_.ranks());
    blank.set_part(number_);
    if (plan_.sources().empty() && part_.has_node())
      *blank.mutable_known() = knownReplays(client_, part_.node());
    // Neighbours stay together, since they share a source, which a task compiles once.
    for (unsigned index = 0; index < count; ++index) {
      batch::Task task = blank;
      std::optional<unsigned> source;
      for (std::size_t at = items.size() * index / count; at < items.size() * (index + 1) / count; ++at) {
        batch::Item &item = (*task.mutable_items())[items[at]] = part_.items(static_cast<int>(items[at]));
        if (!plan_.sources().empty() && std::exchange(source, item.source()) != item.source())
          *task.mutable_plan()->add_sources() = plan_.sources(static_cast<int>(item.source()));
        item.set_source(std::max(task.plan().sources_size(), 1) - 1);
      }
      writeMessage(batch_.taskFile(number_, part_.tasks() + index), task);
    }
  }

  [[nodiscard]] double secondsEach() const {
    // A program is also built and recorded, and its default budget depends on runs that are still to come.
    constexpr double programSeconds = 1800;
    constexpr double compileSeconds = 2;
    const unsigned slack = 1 + part_.fruitless();
    return slack * (plan_.sources().empty() ? programSeconds + plan_.settings().budget_seconds()
                                            : budgetOfItem(plan_, part_) + compileSeconds);
  }

  /// Limits on jobs and on whole nodes come from accounts and plugins, which only a submission consults. So
  /// ever less is asked for. Returns the last refusal, or an empty string.
  std::string submit(const std::vector<unsigned> &items, slurm::Partition partition) {
    writeFile(batch_.folder() / "task.sh", script);
    slurm::Array array{.name = batch_.jobName(), .partition = part_.partition(), .folder = batch_.folder()};
    // A program's tasks share its copies and recordings, so partitions take turns.
    if (plan_.sources().empty())
      array.options = {"--dependency=singleton", absl::StrCat("--ntasks=", std::max(plan_.ranks(), 1U))};
    array.options.insert(array.options.end(), plan_.slurm_options().begin(), plan_.slurm_options().end());
    array.command = {
        batch_.folder() / "task.sh", siblingExecutable("looptune-cli"), "task", "--", batch_.folder(),
        absl::StrCat(number_),       absl::StrCat(part_.tasks())};
    for (std::string refusal;;) {
      const Packing packing = pack(items.size(), secondsEach(), partition);
      writeTasks(items, packing);
      array.tasks = partition.mostTasks > 0 ? packing.tasks : 0;
      array.minutes = packing.minutes;
      for (const bool exclusive : {true, false})
        try {
          array.exclusive = exclusive;
          slurm::submit(array);
          noteSubmission(packing.tasks, items.size(), exclusive ? "" : refusal);
          return "";
        } catch (const CommandError &error) {
          refusal = error.what();
        }
      if (packing.tasks == 1)
        return refusal;
      partition.mostTasks = packing.tasks / 2;
    }
  }

  void noteSubmission(unsigned tasks, std::size_t items, const std::string &refusal) {
    tasks_ = tasks;
    part_.set_tasks(part_.tasks() + tasks);
    part_.set_left(items);
    constexpr const char *shared =
        "the site gives no whole nodes, so other jobs may have disturbed the timing";
    if (!refusal.empty() && std::ranges::count(part_.notes(), shared) == 0)
      part_.add_notes(shared);
    batch_.save(plan_);
  }

  const Batch &batch_;
  const Client &client_;
  batch::Plan &plan_;
  unsigned number_;
  batch::Part &part_;
  unsigned tasks_ = 0;
};

} // namespace

Packing pack(std::size_t items, double secondsEach, const slurm::Partition &partition) {
  // Slurm takes seconds to start a task, so a task gets some tens of seconds of work if there is that much.
  constexpr std::size_t fewestItems = 10;
  // A longer limit than this finds few gaps in a busy queue.
  constexpr unsigned goodMinutes = 60;
  constexpr double startSeconds = 60;
  const unsigned most = partition.mostMinutes > 0 ? partition.mostMinutes : UINT32_MAX;
  const auto fitting = static_cast<std::size_t>(
      std::max(((60 * std::min(goodMinutes, most)) - startSeconds) / secondsEach, 1.0));
  const unsigned wanted =
      std::max(std::min(divideUp(items, fewestItems), partition.nodes), divideUp(items, fitting));
  const unsigned tasks = std::clamp(wanted, 1U, std::max(partition.mostTasks, 1U));
  return {tasks, static_cast<unsigned>(std::min<double>(
                     std::ceil((startSeconds + (divideUp(items, tasks) * secondsEach)) / 60), most))};
}

std::vector<PartProgress> progressOf(const Batch &batch, const batch::Plan &plan) {
  // The queue is read first, so that the results of a task that has just left it are seen.
  const std::vector<slurm::Job> jobs = slurm::jobsNamed(batch.jobName());
  std::vector<PartProgress> all;
  for (const batch::Part &part : plan.parts()) {
    const std::vector<bool> finished = batch.finished(all.size(), part.items_size());
    PartProgress &progress =
        all.emplace_back(PartProgress{.partition = part.partition(),
                                      .done = static_cast<std::size_t>(std::ranges::count(finished, true)),
                                      .items = finished.size()});
    for (const slurm::Job &job : jobs)
      // A site may move a job to a partition of its choice.
      if (job.partition == part.partition() ||
          std::ranges::count(plan.parts(), job.partition, &batch::Part::partition) == 0) {
        ++(job.pending ? progress.pending : progress.running);
        progress.reason = job.pending && job.reason != "None" ? job.reason : progress.reason;
      }
  }
  return all;
}

std::vector<PartProgress> dispatch(const Batch &batch, const Client &client, batch::Plan &plan) {
  std::vector<PartProgress> all = progressOf(batch, plan);
  const auto isLive = [](const PartProgress &each) { return each.pending + each.running > 0; };
  for (unsigned part = 0; part < all.size(); ++part)
    if (PartProgress &own = all[part]; !isLive(own) && own.done < own.items) {
      own.pending = Dispatcher(batch, client, plan, part).run(std::ranges::any_of(all, isLive));
      own.done = std::ranges::count(batch.finished(part, own.items), true);
      own.reason = own.pending == 0 && own.done < own.items ? "Slurm takes no more jobs for now" : "";
    }
  return all;
}

} // namespace looptune
