#include "daemon/verdicts/reasons.h"

#include <bit>

namespace looptune {
namespace {

/// The limit for memory is measured at a few sizes. A smaller size has a higher limit, so rounding down never
/// puts a function nearer to it than it is.
std::uint64_t sizeToMeasure(double bytes) {
  constexpr double least = 4 << 10;
  constexpr double most = 256 << 20;
  const auto size = static_cast<std::uint64_t>(std::clamp(bytes, least, most));
  const std::uint64_t step = std::bit_floor(size) / 2;
  return size / step * step;
}

wire::Work workOfCall(const TuningContext &context, const wire::Prepared &workload) {
  wire::Work all;
  for (int loop = 0; loop < context.study.loops_size(); ++loop) {
    // The loop around one that is unrolled away has its work already.
    const wire::LoopStudy &study = context.study.loops(loop);
    const double iterations = study.unrolled_early() ? 0 : workload.iterations(loop);
    const wire::Work &each = study.work();
    all.set_float_operations(all.float_operations() + (iterations * each.float_operations()));
    all.set_double_operations(all.double_operations() + (iterations * each.double_operations()));
    all.set_float_divisions(all.float_divisions() + (iterations * each.float_divisions()));
    all.set_double_divisions(all.double_divisions() + (iterations * each.double_divisions()));
    all.set_bytes(all.bytes() + (iterations * each.bytes()));
  }
  // What is touched twice may come from a nearer cache.
  all.set_bytes(std::min(all.bytes(), workload.touched_bytes()));
  return all;
}

} // namespace

std::vector<v1::Rate> ratesOf(const TuningContext &context) {
  const wire::Prepared &workload = context.workloads.at(0);
  const v1::WorkloadReport &report = workload.report();
  // A recording's calls count with the time that they took in the program.
  const double nanoseconds =
      report.nanoseconds_per_call() *
      (report.program_seconds() > 0 ? report.program_seconds() / report.replayed_seconds() : 1);
  const std::uint64_t size = sizeToMeasure(workload.working_set_bytes());
  const std::optional<wire::Work> limits =
      context.goals.limits && std::isnormal(nanoseconds) ? context.goals.limits(size) : std::nullopt;
  if (!limits)
    return {};
  const wire::Work work = workOfCall(context, workload);
  std::vector<v1::Rate> rates;
  const auto add = [&](v1::Rate::Resource resource, double amount, double leastNanoseconds) {
    if (amount <= 0 || !std::isnormal(leastNanoseconds))
      return;
    v1::Rate &rate = rates.emplace_back();
    rate.set_resource(resource);
    rate.set_used(amount / nanoseconds);
    rate.set_limit(amount / leastNanoseconds);
    rate.set_bytes(resource == v1::Rate::MEMORY ? size : 0);
  };
  add(v1::Rate::ARITHMETIC, work.float_operations() + work.double_operations(),
      (work.float_operations() / limits->float_operations()) +
          (work.double_operations() / limits->double_operations()));
  add(v1::Rate::DIVISION, work.float_divisions() + work.double_divisions(),
      (work.float_divisions() / limits->float_divisions()) +
          (work.double_divisions() / limits->double_divisions()));
  add(v1::Rate::MEMORY, work.bytes(), work.bytes() / limits->bytes());
  return rates;
}

} // namespace looptune
