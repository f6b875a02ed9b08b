// Where a program's time goes, for its report.
#include "client/program/tuning.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <span>

namespace looptune {
namespace {

double meanShare(const std::vector<RecordedWorkload> &workloads,
                 const std::function<double(const Profile &)> &seconds) {
  double share = 0;
  for (const RecordedWorkload &workload : workloads)
    share += workload.profile.total() > 0 ? seconds(workload.profile) / workload.profile.total() : 0;
  return share / static_cast<double>(workloads.size());
}

void nameInUsersTerms(const ListedLoop &listed, v1::HotLoop &loop) {
  loop.set_function(listed.userCalls.empty() ? listed.name : listed.userCalls[0].caller);
  *loop.mutable_place() = usersPlaceOf(listed);
  if (listed.userCalls.empty())
    return;
  loop.set_library_function(listed.userCalls[0].callee);
  std::set<std::string> others;
  for (const UserCall &call : std::span(listed.userCalls).subspan(1))
    others.insert(absl::StrCat(shortPath(call.source), ":", call.line));
  if (!others.empty())
    loop.add_notes("its share and its hint are also those of the calls at " + absl::StrJoin(others, ", "));
}

/// Lists what `part` gives of each profile, the largest share first. Returns the sum of the shares.
double listCode(const std::vector<RecordedWorkload> &workloads,
                const std::function<std::map<std::string, double>(const Profile &)> &part,
                google::protobuf::RepeatedPtrField<v1::OtherCode> &list) {
  std::map<std::string, double> shares;
  for (const RecordedWorkload &workload : workloads)
    for (const auto &[name, seconds] : part(workload.profile))
      shares[name] += seconds / workload.profile.total() / static_cast<double>(workloads.size());
  double sum = 0;
  for (const auto &[name, share] : shares) {
    v1::OtherCode &code = *list.Add();
    code.set_name(name);
    code.set_share(share);
    sum += share;
  }
  std::ranges::sort(list, std::greater(), &v1::OtherCode::share);
  return sum;
}

} // namespace

double shareOf(Mark mark, const std::vector<RecordedWorkload> &workloads) {
  return meanShare(workloads, [&](const Profile &profile) {
    return profile.own.contains(mark) ? profile.own.at(mark) : 0;
  });
}

double ownShareOf(Mark mark, const std::vector<RecordedWorkload> &workloads) {
  google::protobuf::RepeatedPtrField<v1::OtherCode> callees;
  return shareOf(mark, workloads) -
         listCode(workloads, [&](const Profile &each) { return each.outsideLoopsUnder(mark); }, callees);
}

void reportLoops(Candidates &candidates, const Builder &builder,
                 const std::vector<RecordedWorkload> &workloads, v1::ProgramReport &report) {
  std::map<v1::HotLoop::Method, double> shares;
  std::vector<std::pair<double, const v1::HotLoop *>> ranked;
  for (auto &[mark, loop] : candidates.loops) {
    nameInUsersTerms(builder.loops().at(mark), loop);
    loop.set_share(shareOf(mark, workloads));
    listCode(
        workloads, [&](const Profile &each) { return each.outsideLoopsUnder(mark); },
        *loop.mutable_callees());
    if (loop.method() == v1::HotLoop::METHOD_UNSPECIFIED) {
      const bool isUntried = candidates.untried.contains(mark);
      loop.set_method(isUntried ? v1::HotLoop::UNTRIED : v1::HotLoop::REFUSED);
      loop.set_kind(isUntried ? v1::Verdict::KEEP_DEFAULT : v1::Verdict::NOT_TUNABLE);
      loop.set_reason(loop.obstacle());
    } else if (loop.kind() != v1::Verdict::FASTER) {
      loop.set_kind(v1::Verdict::KEEP_DEFAULT);
    }
    shares[loop.method()] += loop.share();
    double nest = 0;
    const std::size_t group = candidates.shownGroupOf(mark);
    for (const Mark each : candidates.groups[group].marks)
      nest += shareOf(each, workloads);
    ranked.emplace_back(nest, &loop);
  }
  reportNests(candidates, builder, report);
  // The loops of a nest stay together.
  std::ranges::sort(ranked, std::greater(),
                    [](const auto &each) { return std::pair(each.first, each.second->share()); });
  for (const auto &[share, loop] : ranked)
    *report.add_loops() = *loop;

  v1::Coverage &coverage = *report.mutable_coverage();
  coverage.set_replayed(shares[v1::HotLoop::REPLAYED]);
  coverage.set_rebuilt(shares[v1::HotLoop::REBUILT]);
  coverage.set_refused(shares[v1::HotLoop::REFUSED]);
  coverage.set_outside_loops(listCode(
      workloads, [](const Profile &each) { return each.outsideLoopsUnder(0); },
      *report.mutable_outside_loops()));
  coverage.set_foreign(listCode(workloads, &Profile::foreign, *report.mutable_other_code()));
  coverage.set_waiting(meanShare(workloads, &Profile::waiting));
  const auto shareOfUnlisted = [&](bool untried) {
    return meanShare(workloads, [&](const Profile &profile) {
      double seconds = 0;
      for (const auto &[mark, own] : profile.own)
        seconds += !candidates.loops.contains(mark) && candidates.untried.contains(mark) == untried ? own : 0;
      return seconds;
    });
  };
  coverage.set_untried(shares[v1::HotLoop::UNTRIED] + shareOfUnlisted(true));
  coverage.set_minor(shareOfUnlisted(false));
}

} // namespace looptune
