#include "client/program/last_tuning.h"

#include "support/digest.h"
#include "support/installation.h"

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

namespace looptune {

LastTuning::LastTuning(const ProgramSettings &settings, const Builder &builder,
                       const std::vector<RecordedWorkload> &workloads)
    : settings_(settings), builder_(builder), workloads_(workloads) {}

std::string LastTuning::termsWith(const Lock &lock) const {
  v1::TuneRequest request = settings_.request;
  request.clear_trace();
  request.clear_retune();
  request.clear_with_assembly();
  std::string terms =
      absl::StrCat(LOOPTUNE_VERSION, cpuModel(), request.SerializeAsString(), formatLock(lock));
  for (const RecordedWorkload &workload : workloads_)
    terms += workload.folder.filename();
  return sha256(terms);
}

std::set<Mark> LastTuning::unchangedLoops(const Lock &lock) const {
  // An edit anywhere in a function ends its hand-over, so the marks of its loops do not tell.
  if (settings_.request.retune() || !settings_.places.empty() || builder_.hasOtherCompiler() ||
      !isRegularFile(settings_.lastTuning))
    return {};
  const auto last = nlohmann::json::parse(readFile(settings_.lastTuning), nullptr, false);
  if (!last.is_object() || last.value("terms", "") != termsWith(lock))
    return {};
  const auto shares = last.at("shares").get<std::map<Mark, double>>();
  // An edit gives a loop another mark.
  if (std::ranges::all_of(shares, [&](const auto &each) { return builder_.loops().contains(each.first); }))
    return {};
  constexpr double leastRise = 0.02;
  std::set<Mark> unchanged;
  for (const auto &[mark, share] : shares)
    // A loop that has come to matter much more may now earn a hint.
    if (shareOf(mark, workloads_) < (2 * share) + leastRise)
      unchanged.insert(mark);
  // These hold only on some data, which the edit may have changed.
  for (const LockEntry &entry : lock)
    if (const ListedLoop *loop = builder_.loopOf(entry); loop && (entry.reassoc || entry.ivdep))
      unchanged.erase(loop->mark);
  return unchanged;
}

void LastTuning::save(const Lock &lock, const std::set<Mark> &judged) const {
  if (settings_.lastTuning.empty())
    return;
  std::map<Mark, double> shares;
  for (const Mark mark : judged)
    shares[mark] = shareOf(mark, workloads_);
  writeAtomically(settings_.lastTuning,
                  nlohmann::json{{"terms", termsWith(lock)}, {"shares", shares}}.dump());
}

} // namespace looptune
