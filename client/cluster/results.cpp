#include "client/cluster/results.h"

#include "client/cluster/planning.h"
#include "client/display/status.h"
#include "client/program/build/staleness.h"
#include "client/program/tuning.h"
#include "passes/formats/lock_merge.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <llvm/Support/JSON.h>

#include <mutex>

namespace looptune {
namespace {

/// Imports answers some megabytes at a time, since each import is a transaction.
class Importer {
public:
  explicit Importer(const Client &client) : client_(client) {}

  void add(v1::StoredAnswer answer) {
    constexpr std::size_t bytesAtOnce = std::size_t{8} << 20;
    bytes_ += answer.ByteSizeLong();
    *waiting_.add_answers() = std::move(answer);
    if (bytes_ > bytesAtOnce)
      flush();
  }

  void flush() {
    if (std::exchange(bytes_, 0) > 0)
      valueOf(client_.merge(waiting_));
    waiting_.Clear();
  }

private:
  const Client &client_;
  v1::StoredAnswers waiting_;
  std::size_t bytes_ = 0;
};

void addOnce(google::protobuf::RepeatedPtrField<std::string> &lines,
             const google::protobuf::RepeatedPtrField<std::string> &more) {
  for (const std::string &line : more)
    if (std::ranges::count(lines, line) == 0)
      *lines.Add() = line;
}

void addAnswer(v1::Answer &from, v1::Answer &to) {
  for (v1::FunctionReport &function : *from.mutable_functions())
    *to.add_functions() = std::move(function);
  addOnce(*to.mutable_notes(), from.notes());
  to.mutable_trace()->MergeFrom(from.trace());
}

/// Names the items that share each error.
void addErrors(const std::map<std::string, Words> &failed, v1::PartitionReport &report) {
  constexpr std::ptrdiff_t mostNamed = 5;
  for (const auto &[error, names] : failed) {
    const std::ptrdiff_t named = std::min(std::ssize(names), mostNamed);
    report.add_errors(llvm::json::fixUTF8(absl::StrCat(
        absl::StrJoin(names.begin(), names.begin() + named, ", "),
        std::ssize(names) > named ? absl::StrCat(" and ", std::ssize(names) - named, " more") : "", ": ",
        error)));
  }
}

/// By the CPU's name.
std::map<std::string, Findings> collectPart(const Batch &batch, const batch::Part &part, unsigned number,
                                            Importer &importer, v1::PartitionReport &report) {
  std::map<std::string, Findings> byCpu;
  const auto findingsOf = [&](const batch::Node &node) -> Findings & {
    return byCpu.try_emplace(node.machine().cpu_model(), Findings{number, node}).first->second;
  };
  for (auto [source, answer] : part.stored())
    addAnswer(answer, findingsOf(part.node()).answers[source]);
  std::map<std::string, Words> failed;
  const std::vector<bool> finished = batch.finished(number, part.items_size());
  std::optional<batch::Node> latest;
  for (unsigned index = 0; index < finished.size(); ++index) {
    const batch::Item &item = part.items(static_cast<int>(index));
    batch::Result result;
    if (finished[index] && !result.ParseFromString(readFile(batch.resultFile(number, index))))
      result.set_error("its result is damaged");
    addOnce(*report.mutable_notes(), result.notes());
    if (!finished[index] || !result.error().empty()) {
      failed[finished[index] ? result.error() : "it was cancelled"].push_back(item.name());
      continue;
    }
    latest = result.node();
    for (v1::StoredAnswer &answer : *result.mutable_stored())
      importer.add(std::move(answer));
    if (Findings &findings = findingsOf(result.node()); result.has_program()) {
      *report.mutable_program() = result.program();
      findings.lock = parseLock(result.lock(), "the lock from " + part.partition());
    } else {
      addAnswer(*result.mutable_answer(), findings.answers[item.source()]);
    }
  }
  addErrors(failed, report);
  if (latest)
    rememberNode(part, *latest);
  return byCpu;
}

/// One kind of node's lock. Each file has only its own entries to look at, so that the time stays linear.
Lock lockFor(const batch::Plan &plan, const Findings &findings, const std::set<unsigned> &changed,
             const Lock &before, const fs::path &root, v1::LockUpdate &update) {
  std::vector<std::pair<unsigned, Lock>> files;
  std::map<std::string, std::size_t> indices;
  for (const auto &[source, answer] : findings.answers)
    if (!changed.contains(source) &&
        indices.try_emplace(pathInLock(plan.sources(static_cast<int>(source)).file(), root), files.size())
            .second)
      files.emplace_back(source, Lock());
  Lock lock;
  for (const LockEntry &entry : before)
    (indices.contains(entry.loop.file) ? files[indices[entry.loop.file]].second : lock).push_back(entry);
  std::vector<v1::LockUpdate> updates(files.size());
  inParallel(files.size(), [&](std::size_t index) {
    auto &[source, own] = files[index];
    updates[index] = lockWinners(compilationOf(plan.sources(static_cast<int>(source)), findings.node),
                                 findings.answers.at(source), plan.settings(), root, own);
  });
  for (std::size_t index = 0; index < files.size(); ++index) {
    lock.insert(lock.end(), files[index].second.begin(), files[index].second.end());
    addOnce(*update.mutable_refusals(), updates[index].refusals());
  }
  return lock;
}

/// Whether each kind of node compiles for a target of its own.
bool isNative(const batch::Plan &plan, const v1::ClusterReport &report) {
  const auto names = [](const auto &each) {
    return Compilation{.flags = {each.flags().begin(), each.flags().end()}}.isNative();
  };
  return std::ranges::any_of(plan.sources(), names) ||
         std::ranges::any_of(report.partitions(), [&](const v1::PartitionReport &each) {
           return std::ranges::any_of(each.program().compilations(), names);
         });
}

/// The functions whose new entries cannot apply, each by its file, its name and its target.
struct Inapplicable {
  using Function = std::tuple<std::string, std::string, std::string>;
  static Function functionOf(const LockEntry &entry) {
    return {entry.loop.file, entry.loop.function, entry.target};
  }

  /// Returns the reason, if this is the first entry to put its function here.
  std::string judge(const LockEntry &entry, const Builder &builder,
                    const std::map<Mark, std::string> &withheld) {
    const ListedLoop *loop = builder.loopOf(entry);
    if (loop && entry.onlyOn != 0 && withheld.contains(loop->mark) &&
        unguarded.insert(functionOf(entry)).second)
      return "its hints differ by CPU, and it can have no guard: " + withheld.at(loop->mark);
    const Standing standing = loop ? Standing() : standingOf(entry, builder);
    return standing.stale && changed.insert(functionOf(entry)).second ? standing.reason : "";
  }

  std::set<Function> unguarded;
  std::set<Function> changed;
};

} // namespace

std::vector<Findings> collect(const Batch &batch, const batch::Plan &plan, const Client &client,
                              v1::ClusterReport &report) {
  Importer importer(client);
  std::vector<Findings> all;
  for (const batch::Part &part : plan.parts()) {
    const unsigned number = report.partitions_size();
    v1::PartitionReport &row = *report.add_partitions();
    row.set_partition(part.partition());
    row.set_submitted(part.items_size());
    row.set_tasks(part.tasks());
    *row.mutable_notes() = part.notes();
    std::map<std::string, Findings> byCpu = collectPart(batch, part, number, importer, row);
    if (byCpu.size() > 1)
      row.add_notes("its nodes have several kinds of CPU, and each function was tuned on one; choose with "
                    "--slurm-option=--constraint=FEATURE");
    for (auto &[cpu, findings] : byCpu) {
      for (auto &[source, answer] : findings.answers) {
        *answer.mutable_machine() = findings.node.machine();
        std::ranges::sort(*answer.mutable_functions(), {}, [](const v1::FunctionReport &each) {
          return std::pair(each.place().line(), each.linkage_name());
        });
      }
      all.push_back(std::move(findings));
    }
  }
  importer.flush();
  return all;
}

Lock lockWithFindings(const batch::Plan &plan, const std::vector<Findings> &all, const Lock &before,
                      const fs::path &root, v1::ClusterReport &report) {
  v1::LockUpdate &update = *report.mutable_lock();
  std::set<unsigned> changed;
  for (int index = 0; index < plan.sources_size(); ++index)
    if (!isUnchanged(plan.sources(index))) {
      changed.insert(index);
      update.add_refusals(shortPath(plan.sources(index).file()) + " has changed since it was submitted");
    }

  std::vector<Lock> locks;
  Words cpus;
  for (const Findings &findings : all) {
    locks.push_back(findings.lock ? *findings.lock : lockFor(plan, findings, changed, before, root, update));
    cpus.push_back(findings.node.machine().cpu_model());
  }
  if (locks.empty())
    return before;
  if (isNative(plan, report))
    cpus.clear();
  if (!plan.sources().empty())
    return mergeLocks(before, locks, cpus);
  // A program's tasks started from the lock as it was then, and it may have changed since.
  const Lock base = parseLock(plan.lock(), "the submitted lock");
  return mergeLocks(base, {mergeLocks(base, locks, cpus), before});
}

void revertInapplicable(const std::vector<Unit> &units, const fs::path &root, bool mayBeStale,
                        const Lock &before, Lock &lock, v1::LockUpdate &update) {
  const auto textsOf = [](const Lock &entries) {
    std::set<std::string> texts;
    for (const LockEntry &entry : entries)
      texts.insert(formatLock({entry}));
    return texts;
  };
  const std::set<std::string> old = textsOf(before);
  const auto isDue = [&](const LockEntry &each) {
    return (each.onlyOn != 0 || mayBeStale) && !old.contains(formatLock({each}));
  };
  std::map<std::string, Lock> byFile;
  for (const LockEntry &entry : lock)
    byFile[entry.loop.file].push_back(entry);
  // A build may compile one file in several ways, and an entry need fit only one.
  std::map<std::string, std::vector<Unit>> unitsByFile;
  for (const Unit &unit : units)
    if (const std::string file = pathInLock(unit.compilation.file, root);
        std::ranges::any_of(byFile[file], isDue))
      unitsByFile[file].push_back(unit);
  const std::vector<std::pair<std::string, std::vector<Unit>>> files(unitsByFile.begin(), unitsByFile.end());
  Inapplicable found;
  std::mutex mutex;
  inParallel(files.size(), [&](std::size_t index) {
    const Lock &entries = byFile.at(files[index].first);
    const ScratchFolder scratch;
    const Builder builder =
        Builder::start({.units = files[index].second, .onlyListed = true}, root, scratch.path());
    const std::map<Mark, std::string> withheld = Builder::withheldIn(builder.hinted(entries));
    const std::scoped_lock alone(mutex);
    for (const LockEntry &entry : entries)
      if (const std::string reason = isDue(entry) ? found.judge(entry, builder, withheld) : "";
          !reason.empty())
        update.add_refusals(entry.place + ": " + reason);
  });
  const std::set<std::string> kept = textsOf(lock);
  const auto hasChanged = [&](const LockEntry &each) {
    return found.changed.contains(Inapplicable::functionOf(each));
  };
  std::erase_if(lock, [&](const LockEntry &each) {
    return hasChanged(each) || (each.onlyOn != 0 && found.unguarded.contains(Inapplicable::functionOf(each)));
  });
  // An entry that is not exact may have been removed because its assumption failed.
  std::ranges::copy_if(before, std::back_inserter(lock), [&](const LockEntry &each) {
    return hasChanged(each) && (!(each.reassoc || each.ivdep) || kept.contains(formatLock({each})));
  });
}

} // namespace looptune
