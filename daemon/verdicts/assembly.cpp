#include "daemon/verdicts/tuning.h"
#include "support/llvm_release.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

namespace looptune {
namespace {

/// The blocks that LLVM's own comments place in a loop; all the code if there are none.
std::string loopsOnly(const std::string &assembly) {
  std::string all;
  std::string loops;
  std::string block;
  bool inLoop = false;
  const auto flush = [&] {
    all += block;
    loops += inLoop ? block : "";
    block.clear();
    inLoop = false;
  };
  for (const absl::string_view line : absl::StrSplit(assembly, '\n', absl::SkipWhitespace())) {
    const bool label = absl::StartsWith(line, ".LBB") || absl::StartsWith(line, "# %bb");
    if (label || absl::StartsWith(line, ".Lfunc_end"))
      flush();
    inLoop |= absl::StrContains(line, "Loop Header") || absl::StrContains(line, "in Loop:");
    const absl::string_view code = absl::StripTrailingAsciiWhitespace(line.substr(0, line.find('#')));
    if (!code.empty() && (label || (absl::StartsWith(code, "\t") && !absl::StartsWith(code, "\t."))))
      absl::StrAppend(&block, code, "\n");
  }
  flush();
  return loops.empty() ? all : loops;
}

} // namespace

void addAssembly(Runner &runner, const wire::Function &function, v1::FunctionReport &report) {
  constexpr double patience = 60;
  v1::Variant winners;
  const bool locked = std::ranges::any_of(report.loops(), isFasterInLock);
  for (const v1::LoopReport &loop : report.loops())
    if (locked ? isFasterInLock(loop) : isFaster(loop))
      addHint(winners, loop.loop().id(), bestVerdictOf(loop).annotation().hint());
  wire::Open open;
  open.set_linkage_name(function.linkage_name());
  *open.mutable_call_facts() = function.call_facts();
  if (!runner.open(open).can_jam())
    winners.add_llvm_options(std::string("-") + release::jamOption);
  wire::Build build;
  build.set_seconds_each(patience);
  build.set_seconds_in_all(patience);
  *build.add_jobs() = jobOf({}, wire::Job::ASSEMBLY);
  if (!winners.hints().empty())
    *build.add_jobs() = jobOf(winners, wire::Job::ASSEMBLY);
  const wire::Builds builds = runner.build(build);
  report.set_default_assembly(loopsOnly(builds.builds(0).text()));
  if (builds.builds_size() > 1)
    report.set_hinted_assembly(loopsOnly(builds.builds(1).text()));
}

} // namespace looptune
