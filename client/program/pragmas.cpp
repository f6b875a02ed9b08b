#include "client/program/build/staleness.h"
#include "client/program/tuning.h"
#include "client/rewrite/patch.h"
#include "passes/hint/settings.h"
#include "proto/hint_codec.h"
#include "support/llvm_release.h"

namespace looptune {
namespace {

bool samePlace(const ListedLoop &one, const ListedLoop &other) {
  return one.line == other.line && one.column == other.column && isSameFile(one.source, other.source);
}

/// The loop of this build that an entry is for, even if under another target or LLVM. Null if there is none.
const ListedLoop *sourceLoopOf(const LockEntry &entry, const Builder &builder) {
  const auto found = std::ranges::find_if(builder.loops(), [&](const auto &each) {
    return each.second.identity.isMeantBy(entry.loop, each.second.internal);
  });
  return found == builder.loops().end() ? nullptr : &found->second;
}

/// An entry's `place` is out of date once lines move, so it counts only if the build does not have its loop.
bool isAt(const LockEntry &other, const LockEntry &entry, const ListedLoop &loop, const Builder &builder) {
  const ListedLoop *known = sourceLoopOf(other, builder);
  return known ? samePlace(*known, loop) : other.place == entry.place;
}

/// Why a pragma would not say what the entry does; empty if it would.
std::string conflictOf(const LockEntry &entry, const ListedLoop &loop, const Builder &builder,
                       const Lock &lock, const CompiledFile &compiled) {
  if (entry.isForRust())
    return "Rust has no pragmas";
  if (!entry.handedOver.empty() || entry.onlyOn != 0)
    return entry.onlyOn != 0 ? "it is for one CPU, which only the lock can say"
                             : "its file is handed to clang, which only the lock can do";
  // The hints of a function were measured together.
  if (std::ranges::any_of(lock, [&](const LockEntry &each) {
        return hasGuards(each.hint) && each.loop.function == entry.loop.function &&
               each.target == entry.target;
      }))
    return "its function has a guard, which only the lock can hold";
  for (const auto &[mark, other] : builder.loops())
    if (samePlace(loop, other) && std::ranges::none_of(lock, [&](const LockEntry &each) {
          return each.hint == entry.hint && other.identity.isMeantBy(each.loop, other.internal);
        }))
      return "a pragma would also reach " + other.name +
             (other.name == loop.name ? " in " + other.identity.file : "") +
             ", which does not have this hint";
  for (const LockEntry &other : lock)
    if (isAt(other, entry, loop, builder) &&
        (other.hint != entry.hint || other.onlyOn != 0 || !other.handedOver.empty()) &&
        (builder.loopOf(other) || !standingOf(other, builder).stale))
      return "the loop has another hint for " + (other.target != entry.target ? "'" + other.target + "'"
                                                 : other.llvm != entry.llvm   ? "LLVM " + other.llvm
                                                 : other.onlyOn != 0          ? "one CPU"
                                                                              : "other flags");
  if (const std::string option = std::string("-") + release::jamOption;
      readSettings(entry.hint).jam > 0 && std::ranges::count(compiled.frontend, option) == 0)
    return "as a pragma, unroll-and-jam needs -mllvm " + option;
  return "";
}

/// Reports the entry as if `looptune tune` had just found it. `loop` is from a build that has the hint.
v1::LoopReport reportOf(const LockEntry &entry, const ListedLoop &loop) {
  v1::LoopReport report;
  *report.mutable_loop()->mutable_place() = placeOf(loop);
  v1::Verdict &verdict = *report.mutable_verdict();
  verdict.set_kind(v1::Verdict::FASTER);
  *verdict.mutable_annotation() = annotate(entry.hint);
  verdict.mutable_measurement()->mutable_speedup()->set_estimate(entry.speedup);
  verdict.mutable_classes()->set_reassoc(entry.reassoc);
  verdict.mutable_classes()->set_ivdep(entry.ivdep);
  if (!entry.tripCounts.empty()) {
    verdict.set_holds_from(std::ranges::min(entry.tripCounts));
    verdict.set_holds_to(std::ranges::max(entry.tripCounts));
  }
  v1::Effect &effect = *verdict.mutable_effect();
  effect.set_width(loop.width);
  effect.set_interleave(loop.interleave);
  effect.set_unroll(loop.unroll);
  effect.set_fully_unrolled(loop.fullyUnrolled);
  effect.set_jam(readSettings(entry.hint).jam);
  return report;
}

void refuse(const LockEntry &entry, const std::string &reason, PragmaOutcome &outcome) {
  v1::SourceEdit &edit = outcome.edits.emplace_back();
  edit.mutable_place()->set_file(entry.place);
  edit.set_state(v1::SourceEdit::REFUSED);
  edit.set_reason(reason);
}

/// Writes the entries of one unit as pragmas, and returns those that were written.
Lock applyTo(std::size_t unit, const Lock &entries, const Builder &builder, const Lock &lock, bool diff,
             bool replaceOwn, PragmaOutcome &outcome) {
  const CompiledFile compiled = CompiledFile::make(builder.project().units[unit].compilation);
  const Builder::Objects objects = builder.hinted(entries);
  const Builder::Object &hinted = objects.at(unit);
  // A pragma reaches the loop in every file that includes it.
  const std::map<Mark, std::string> limited = Builder::limitedIn(builder.hinted(lock));
  v1::Answer answer;
  for (const LockEntry &entry : entries) {
    const ListedLoop &loop =
        *std::ranges::find(hinted.listing.loops, builder.loopOf(entry)->mark, &ListedLoop::mark);
    // The hints of one function are applied together, since those of a nest were measured together.
    if (answer.functions().empty() || answer.functions().rbegin()->linkage_name() != entry.loop.function)
      answer.add_functions()->set_linkage_name(entry.loop.function);
    v1::FunctionReport &function = *answer.mutable_functions()->rbegin();
    function.set_name(loop.name);
    v1::LoopReport &report = *function.add_loops() = reportOf(entry, loop);
    const auto held = std::ranges::find_if(
        limited, [&](const auto &each) { return samePlace(loop, builder.loops().at(each.first)); });
    std::string conflict = conflictOf(entry, loop, builder, lock, compiled);
    if (conflict.empty() && held != limited.end())
      conflict = "the plugin holds it back where " + held->second + ", which no pragma can";
    report.mutable_verdict()->set_pragma_conflict(conflict);
  }
  const Patch patch = Patch::plan(compiled, answer, replaceOwn);
  if (diff)
    outcome.patch += patch.diff();
  else
    outcome.complete &= patch.write(answer);
  Lock written;
  for (int index = 0; index < answer.edits_size(); ++index) {
    outcome.edits.push_back(answer.edits(index));
    if (!diff && answer.edits(index).state() == v1::SourceEdit::WRITTEN)
      written.push_back(entries[index]);
  }
  return written;
}

} // namespace

PragmaOutcome turnIntoPragmas(const Project &project, const fs::path &root, const fs::path &folder, bool diff,
                              bool replaceOwn, Lock &lock) {
  PragmaOutcome outcome;
  std::optional<Builder> builder = Builder::start(project, root, folder);
  Lock pending;
  for (const LockEntry &entry : lock) {
    if (builder->loopOf(entry))
      pending.push_back(entry);
    else if (const Standing standing = standingOf(entry, *builder); standing.stale || standing.isMissed)
      refuse(entry, standing.reason, outcome);
  }
  std::ranges::sort(pending, {},
                    [](const LockEntry &each) { return std::tie(each.loop.function, each.place); });

  for (std::size_t unit = 0; unit < project.units.size(); ++unit) {
    Lock entries;
    std::erase_if(pending, [&](const LockEntry &entry) {
      const bool here =
          builder->loopOf(entry) && lists(builder->plain()[unit].listing, builder->loopOf(entry)->mark);
      if (here)
        entries.push_back(entry);
      return here;
    });
    const Lock written =
        entries.empty() ? Lock() : applyTo(unit, entries, *builder, lock, diff, replaceOwn, outcome);
    // The pragma changes the loop's identity, so the entries for all targets at that place are removed.
    std::erase_if(lock, [&](const LockEntry &entry) {
      const bool goes = std::ranges::any_of(written, [&](const LockEntry &each) {
        return each.hint == entry.hint && isAt(entry, each, *builder->loopOf(each), *builder);
      });
      if (goes && !builder->loopOf(entry))
        outcome.notes.push_back("the pragma also replaces the entry for " + entry.place + " under '" +
                                entry.target + "' and LLVM " + entry.llvm);
      return goes;
    });
    // The edit has moved lines, perhaps in a header, so the loops are listed again.
    if (!written.empty() && !pending.empty())
      builder.emplace(Builder::start(project, root, folder));
  }
  builder->tidy();
  return outcome;
}

} // namespace looptune
