#include "client/cli/lock_check.h"

#include "client/cli/built_hints.h"
#include "client/cli/report/findings.h"
#include "client/display/phrases.h"
#include "client/program/build/staleness.h"
#include "client/program/validate/candidates.h"
#include "passes/formats/lock_cpus.h"
#include "support/installation.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <iostream>

namespace looptune {
namespace {

/// The CPU that a target names, and its level of optimisation.
std::pair<std::string, std::string> cpuAndLevelOf(const std::string &target) {
  Words words = splitCommand(target);
  words.resize(3);
  return {words[1], words[2]};
}

/// Where the loop was when it was tuned, which the lock has as FILE:LINE:COLUMN.
v1::Place placeInLock(const LockEntry &entry, const fs::path &root) {
  const Words parts = absl::StrSplit(entry.place, ':');
  unsigned line = 0;
  unsigned column = 0;
  const bool isWhole = parts.size() > 2 && absl::SimpleAtoi(parts[parts.size() - 2], &line) &&
                       absl::SimpleAtoi(parts.back(), &column);
  v1::Place place;
  place.set_file((root / (isWhole ? absl::StrJoin(parts.begin(), parts.end() - 2, ":") : entry.loop.file))
                     .lexically_normal());
  place.set_line(isWhole ? line : 0);
  place.set_column(column);
  return place;
}

/// Under -march=native, a machine with another CPU builds for another target, though nothing is wrong with
/// the lock.
class OtherCpus {
public:
  OtherCpus(const Builder &builder, fs::path folder) : builder_(builder), folder_(std::move(folder)) {}

  /// Whether the entry fits the source as its own CPU sees that. Nothing if more than the CPU keeps it from
  /// this build.
  std::optional<bool> fits(const LockEntry &entry, const Standing &standing) {
    const auto [cpu, level] = cpuAndLevelOf(entry.target);
    const fs::path file = builder_.root() / entry.loop.file;
    const auto isNativeUnit = [&](const Unit &unit) {
      return isSameFile(unit.compilation.file, file) && unit.compilation.isNative() &&
             unit.ownCompiler == entry.replacedCompiler() && unit.compilation.level() == level;
    };
    if (std::ranges::none_of(builder_.project().units, isNativeUnit))
      return std::nullopt;
    if (standing.fits)
      return true;
    // The source may choose its code by the CPU's macros.
    if (!builders_.contains(cpu)) {
      Project project = builder_.project();
      for (Unit &unit : project.units) {
        unit.compilation = unit.ownCompiler.empty() ? unit.compilation : unit.own;
        unit.compilation.aimAt(cpu);
      }
      builders_.emplace(cpu, Builder::start(std::move(project), builder_.root(), folder_));
    }
    return builders_.at(cpu).loopOf(entry) || standingOf(entry, builders_.at(cpu)).fits;
  }

private:
  const Builder &builder_;
  fs::path folder_;
  std::map<std::string, Builder> builders_;
};

class LockCheck {
public:
  LockCheck(const Workspace &workspace, const Lock &lock, const Builder &builder, const fs::path &folder)
      : workspace_(workspace), lock_(lock), builder_(builder), otherCpus_(builder, folder),
        built_(workspace, builder) {}

  bool run(const Invocation &invocation) {
    Lock general = lock_;
    std::erase_if(general, [](const LockEntry &each) { return each.onlyOn != 0; });
    const std::map<Mark, std::string> withheld = Builder::withheldIn(builder_.hinted(lock_));
    const std::map<Mark, std::string> withheldOfGeneral =
        general.size() == lock_.size() ? withheld : Builder::withheldIn(builder_.hinted(general));
    for (const LockEntry &entry : lock_)
      if (const ListedLoop *loop = builder_.loopOf(entry))
        byLoop_[{loop->mark, entry.onlyOn}].push_back(entry);
    for (const LockEntry &entry : lock_)
      if (!entry.isExemption())
        judge(entry, entry.onlyOn == 0 ? withheldOfGeneral : withheld);
    const std::vector<fs::path> outdated =
        invocation.compile.flags ? std::vector<fs::path>() : built_.withFormerEntries(lock_);
    for (const fs::path &file : outdated)
      addFault("outdated-build", file, shortPath(file),
               "built with an entry that is no longer in the lock; rebuild it");
    const bool isOfUse = lock_.empty() || (invocation.mustApply ? runningHere_ > 0 : applied_ + fitting_ > 0);
    Finding &whole =
        findings_.emplace_back(Finding{.level = isOfUse ? Finding::Level::Note : Finding::Level::Error,
                                       .rule = isOfUse ? "summary" : "no-entry-applies",
                                       .text = summary()});
    // A passing check has no result, so that CI shows nothing.
    if (!isOfUse)
      whole.place.set_file(workspace_.lockFile);
    std::cout << (invocation.format == "text"
                      ? printable(absl::StrCat(text_, shortPath(workspace_.lockFile), ": ", summary(), "\n"))
                      : formatFindings(findings_, invocation.format));
    return stale_ + unbuilt_ == 0 && outdated.empty() && isOfUse;
  }

private:
  Finding &addFault(const char *rule, const fs::path &file, const std::string &label,
                    const std::string &text) {
    absl::StrAppend(&text_, label, ": ", text, "\n");
    Finding &fault =
        findings_.emplace_back(Finding{.level = Finding::Level::Error, .rule = rule, .text = text});
    fault.place.set_file(file);
    return fault;
  }

  void addFault(const char *rule, const LockEntry &entry, const std::string &text, const char *remedy = "") {
    v1::Place place = placeInLock(entry, workspace_.root());
    if (const ListedLoop *loop = builder_.loopOf(entry))
      place = usersPlaceOf(*loop);
    Finding &fault = addFault(rule, place.file(), labelOf(entry), text);
    fault.place = place;
    fault.remedy = remedy;
  }

  void judge(const LockEntry &entry, const std::map<Mark, std::string> &withheld) {
    ++entries_;
    const ListedLoop *loop = builder_.loopOf(entry);
    if (loop && !withheld.contains(loop->mark)) {
      judgeOnDisk(entry, loop->mark);
      return;
    }
    Standing standing = loop ? Standing{true, withheld.at(loop->mark)} : standingOf(entry, builder_);
    // The flags explain a missing loop only if the file has been tuned under this build's too.
    standing.stale |= standing.isMissed && std::ranges::none_of(lock_, [&](const LockEntry &each) {
                        return each.loop.file == entry.loop.file && each.flags != entry.flags &&
                               builder_.loopOf(each) && hasFlagsOf(each, builder_);
                      });
    const std::optional<bool> fits =
        standing.stale || standing.isMissed ? std::nullopt : otherCpus_.fits(entry, standing);
    if (fits == false)
      standing = {true, "the loop has changed, or is gone"};
    if (standing.stale) {
      ++stale_;
      addFault("stale", entry, "stale: " + standing.reason, "tune again");
    } else if (fits) {
      ++fitting_;
      cpus_.insert(cpuAndLevelOf(entry.target).first);
    } else {
      others_.insert(standing.isMissed ? "it was tuned with other flags" : standing.reason);
    }
  }

  void judgeOnDisk(const LockEntry &entry, Mark mark) {
    if (const std::string missing = built_.whereMissing(entry, byLoop_.at({mark, entry.onlyOn}));
        !missing.empty()) {
      ++unbuilt_;
      addFault("not-in-build", entry, "not in the build: " + missing + "; rebuild it");
      return;
    }
    ++applied_;
    const unsigned here = modelIn(cpuModel());
    if (entry.onlyOn == here || (entry.onlyOn == 0 && !byLoop_.contains({mark, here})))
      ++runningHere_;
  }

  [[nodiscard]] std::string summary() const {
    std::string text = absl::StrCat(applied_, " of ", entries_, " entries apply");
    if (fitting_ > 0)
      absl::StrAppend(&text, " on this machine; ", fitting_, " fit the source, and are for another CPU (",
                      absl::StrJoin(cpus_, ", "), ")");
    if (runningHere_ < applied_)
      absl::StrAppend(&text, "; ", applied_ - runningHere_, " of those that apply run only on other CPUs");
    if (unbuilt_ > 0)
      absl::StrAppend(&text, "; ", unbuilt_, " not in the build");
    if (stale_ > 0)
      absl::StrAppend(&text, "; ", stale_, " stale");
    if (!others_.empty())
      absl::StrAppend(&text, "; ", entries_ - applied_ - unbuilt_ - stale_ - fitting_, " not checked (",
                      absl::StrJoin(others_, "; "), ")");
    return text;
  }

  const Workspace &workspace_;
  const Lock &lock_;
  const Builder &builder_;
  OtherCpus otherCpus_;
  BuiltHints built_;
  /// The entries that the build should apply, by their loop and the CPU that they are only for.
  std::map<std::pair<Mark, unsigned>, Lock> byLoop_;
  std::size_t entries_ = 0;
  std::size_t applied_ = 0;
  std::size_t runningHere_ = 0;
  std::size_t unbuilt_ = 0;
  std::size_t stale_ = 0;
  std::size_t fitting_ = 0;
  std::set<std::string> cpus_;
  /// Why the remaining entries were not checked.
  std::set<std::string> others_;
  /// The faults, in both forms.
  std::vector<Finding> findings_;
  std::string text_;
};

} // namespace

bool passesCheck(const Invocation &invocation, const Workspace &workspace, const Lock &lock,
                 const Builder &builder, const fs::path &folder) {
  return LockCheck(workspace, lock, builder, folder).run(invocation);
}

} // namespace looptune
