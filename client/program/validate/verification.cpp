#include "client/program/validate/verification.h"

#include "client/program/validate/program_sampler.h"
#include "client/program/validate/validation.h"
#include "support/paths.h"
#include "support/timing_gate.h"

namespace looptune {
namespace {

/// A run sets the times of the files that stand in for binaries, so it does not get the real ones.
Build copyOfBuildOnDisk(const Builder &builder, const fs::path &folder) {
  Build build;
  for (const Binary &binary : builder.project().binaries) {
    const fs::path copy = folder / std::to_string(build.size());
    fs::copy_file(binary.link.output(), copy);
    for (const fs::path &place : binary.places())
      build[place] = copy;
  }
  return build;
}

} // namespace

void requireBuiltSinceEdits(const Project &project, const fs::path &lockFile) {
  for (const Binary &binary : project.binaries) {
    // An empty lock makes no build tool build again.
    std::vector<fs::path> inputs{readLock(lockFile).empty() ? fs::path() : lockFile};
    for (const auto &[word, input] : binary.inputs)
      for (const Binary::Member &member : input.members)
        if (member.unit)
          inputs.push_back(project.units[*member.unit].compilation.file);
    for (const fs::path &input : inputs)
      if (fs::exists(input) && fs::last_write_time(input) > fs::last_write_time(binary.link.output()))
        throw CommandError(shortPath(binary.link.output()) + " is older than " + shortPath(input) +
                           "; build it again first");
  }
}

VerifiedBuild verifyBuild(const Builder &builder, const std::vector<RecordedWorkload> &workloads,
                          bool comparesOutputs, const Deadline &deadline) {
  VerifiedBuild outcome;
  for (const RecordedWorkload &workload : workloads)
    outcome.report.add_workloads()->mutable_command()->Add(workload.command.words.begin(),
                                                           workload.command.words.end());
  const ScratchFolder scratch;
  ProgramRunner runner(builder, workloads, comparesOutputs);
  const std::vector<Group> noGroups;
  VariantBuilds variants(builder, runner, noGroups, {});
  variants.ready = copyOfBuildOnDisk(builder, scratch.path());
  Build plain =
      builder.link(builder.hasOtherCompiler() ? builder.mixed(builder.plain(), {}) : builder.plain());

  const Descriptor pass = TimingGate::enter();
  runner.learn(std::move(plain));
  if (const std::string difference = runner.differenceIn(*variants.ready); !difference.empty()) {
    outcome.report.set_outputs(difference);
    outcome.failure = "unlike on a plain build, " + difference;
    return outcome;
  }
  ProgramSampler sampler(variants, 0);
  sampler.addWhole({});
  const Racer::Result whole = sampler.racer().measure(deadline).at(0);
  reportWhole(whole, outcome.report);
  outcome.report.set_outputs(describeOutputs(variants, {}));
  noteThinOutputs(runner, outcome.report);
  if (std::ranges::any_of(whole.judgement.byWorkload, [](const Speedup &each) {
        return each.high < 1 && each.estimate < slowProgramBelow;
      }))
    outcome.failure = "the build is slower than a plain one";
  return outcome;
}

} // namespace looptune
