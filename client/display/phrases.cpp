#include "client/display/phrases.h"

#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"
#include "proto/verdicts.h"
#include "support/files.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

namespace looptune {
namespace {

const v1::Verdict::SizePoint *worstLossOf(const v1::Verdict &verdict) {
  const auto worst = std::ranges::min_element(verdict.by_size(), {},
                                              [](const auto &point) { return point.speedup().estimate(); });
  return worst != verdict.by_size().end() && worst->speedup().estimate() < 0.95 ? &*worst : nullptr;
}

} // namespace

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return std::iscntrl(byte) && byte != '\n'; }, '?');
  return text;
}

std::string describeCompilation(const v1::Answer &answer) {
  return answer.has_compilation() ? describeCompilation(answer.compilation(), answer.machine())
                                  : "on " + answer.machine().cpu();
}

std::string describeCompilation(const v1::Compilation &compilation, const v1::Machine &machine) {
  // A real build's paths, macros and warnings would fill the screen. --json has them.
  constexpr int fewFlags = 10;
  std::vector<std::string> shown{compilation.compiler()};
  for (const std::string &flag : compilation.flags())
    if (compilation.flags_size() <= fewFlags || flag.starts_with("-O") || flag.starts_with("-m") ||
        flag.starts_with("-f"))
      shown.push_back(flag);
  if (const auto hidden = compilation.flags_size() + 1 - std::ssize(shown); hidden > 0)
    shown.push_back(absl::StrCat("and ", hidden, " more"));
  const std::string &origin = compilation.origin();
  return absl::StrCat(absl::StrJoin(shown, " "),
                      " (flags: ", origin.starts_with('/') ? shortPath(origin) : origin, "), on ",
                      machine.cpu());
}

std::string describePlace(const v1::FunctionReport &function, const v1::Loop &loop) {
  constexpr std::size_t longestName = 48;
  const v1::Place &place = loop.place();
  if (const v1::Place &call = loop.called_at(); loop.has_called_at())
    return absl::StrCat("loop of ", loop.library_function(), " at ", shortPath(call.file()), ":", call.line(),
                        ":", call.column());
  std::string text = place.line() == 0 ? "loop " + loop.name()
                                       : absl::StrCat("loop at ", shortPath(place.file()), ":", place.line(),
                                                      ":", place.column());
  if (loop.function() != function.name() && loop.function().find("::operator()") != std::string::npos &&
      (loop.function().find("lambda") != std::string::npos ||
       loop.function().find("$_") != std::string::npos))
    text += " in a lambda";
  else if (loop.function() != function.name())
    absl::StrAppend(&text, " in ",
                    loop.function().size() <= longestName
                        ? loop.function()
                        : loop.function().substr(0, loop.function().find_first_of("<(")));
  return text;
}

std::string describeTime(double nanoseconds) {
  for (const char *unit : {"ns", "us", "ms"}) {
    if (nanoseconds < 999.5)
      return absl::StrFormat("%.*f %s", nanoseconds < 10 ? 2 : (nanoseconds < 100 ? 1 : 0), nanoseconds,
                             unit);
    nanoseconds /= 1000;
  }
  return absl::StrFormat("%.3g s", nanoseconds);
}

std::string describeInputs(const v1::WorkloadReport &workload, bool buffers) {
  constexpr std::size_t mostShown = 10;
  std::vector<std::string> given;
  std::vector<std::string> madeUp;
  for (const v1::WorkloadReport::Input &input : workload.inputs())
    if (input.buffer() == buffers)
      (input.made_up() && !buffers ? madeUp : given)
          .push_back(absl::StrCat(input.name(), buffers ? ": " : "=", input.value()));
  for (std::vector<std::string> *list : {&given, &madeUp})
    if (const std::size_t count = list->size(); count > mostShown) {
      list->resize(mostShown);
      list->push_back(absl::StrCat("and ", count - mostShown, " more"));
    }
  if (!madeUp.empty())
    given.push_back(absl::StrCat(given.empty() ? "" : " ", "made up: ", absl::StrJoin(madeUp, " ")));
  return absl::StrJoin(given, buffers ? "; " : " ");
}

std::string describeEffect(const v1::Effect &effect) {
  if (!effect.replaced_by().empty())
    return "replaced by " + effect.replaced_by();
  std::vector<std::string> parts;
  if (effect.distributed())
    parts.emplace_back("distributed");
  if (effect.interchanged())
    parts.emplace_back("interchanged");
  if (effect.tile() > 0)
    parts.push_back(absl::StrCat("tiles of ", effect.tile()));
  if (effect.split())
    parts.emplace_back("split");
  if (effect.rescheduled())
    parts.emplace_back("scheduled by Polly");
  if (effect.width() > 1 || !effect.fully_unrolled())
    parts.push_back(effect.width() > 1 ? absl::StrCat("width ", effect.width()) : "not vectorised");
  if (effect.interleave() > 1)
    parts.push_back(absl::StrCat("interleave ", effect.interleave()));
  if (effect.jam() > 1)
    parts.push_back(absl::StrCat("unrolled and jammed by ", effect.jam()));
  if (effect.fully_unrolled())
    parts.emplace_back("fully unrolled");
  else if (effect.unroll() > 1)
    parts.push_back(absl::StrCat("unrolled by ", effect.unroll()));
  return absl::StrJoin(parts, ", ");
}

std::string describeSpeedup(const v1::Speedup &speedup) {
  if (speedup.low() == 0)
    return absl::StrFormat("%.2fx (too few runs for an interval)", speedup.estimate());
  return absl::StrFormat("%.2fx (%.2f to %.2f)", speedup.estimate(), speedup.low(), speedup.high());
}

std::string describeRange(const v1::Verdict &verdict) {
  std::string text =
      verdict.holds_from() == verdict.holds_to()
          ? absl::StrFormat("holds at %.0f iterations", verdict.holds_from())
          : absl::StrFormat("holds from %.0f to %.0f iterations", verdict.holds_from(), verdict.holds_to());
  // A long remainder at one size can split the range in two, so the range of the longest loops is added.
  const auto &points = verdict.by_size();
  auto tail = points.end();
  while (tail != points.begin() && (tail - 1)->speedup().low() > 1 &&
         (tail - 1)->trip_count() > verdict.holds_to())
    --tail;
  if (points.end() - tail > 1)
    absl::StrAppendFormat(&text, " and from %.0f to %.0f", tail->trip_count(), points.rbegin()->trip_count());
  if (const v1::Verdict::SizePoint *loss = worstLossOf(verdict))
    absl::StrAppendFormat(&text, ", but %.2fx at %.0f", loss->speedup().estimate(), loss->trip_count());
  return text;
}

std::string describeLoss(const v1::Verdict &verdict) {
  const v1::Verdict::SizePoint *loss = worstLossOf(verdict);
  return loss ? absl::StrFormat("slower at %.0f iterations: %.2fx", loss->trip_count(),
                                loss->speedup().estimate())
              : "";
}

std::vector<std::string> describeShortfalls(const v1::Measurement &measurement) {
  std::vector<std::string> shortfalls;
  if (const double fresh = measurement.on_rotating_inputs().estimate();
      fresh < 0.9 * measurement.speedup().estimate())
    shortfalls.push_back(absl::StrFormat("%.2fx on inputs that rotate", fresh));
  if (const double cold = measurement.on_cold_memory().estimate();
      measurement.has_on_cold_memory() && cold < 0.75 * measurement.speedup().estimate())
    shortfalls.push_back(absl::StrFormat("%.2fx for a call on cold memory", cold));
  return shortfalls;
}

std::string describeSafety(const v1::Loop &loop, const v1::Verdict &verdict) {
  const std::string &permission = loop.model().reassoc_permitted_by();
  std::string text = "bit-identical";
  if (verdict.classes().reassoc())
    text = absl::StrFormat("reorders floating point%s, largest error %.1e",
                           permission.empty() ? "" : " as allowed by " + permission,
                           verdict.measurement().largest_error());
  else if (verdict.measurement().classes().reassoc())
    text = "exact in this loop";
  if (verdict.classes().ivdep())
    absl::StrAppend(&text, ", correct only if ", promiseOf(loop.model()));
  return text;
}

std::string describeGuard(const v1::Guard &guard) {
  std::string text = guard.condition().empty() ? "in every call" : "when " + guard.condition();
  // Rounding must not turn a rare failure into none.
  if (guard.has_held() && !guard.condition().empty())
    absl::StrAppendFormat(&text, " (%.0f%% of calls)", std::floor((100 * guard.held()) + 1e-9));
  if (guard.sets_errno_late())
    text += "; errno is set after the loop";
  return text + "\n" + describeGuardCost(guard);
}

std::string describeGuardCost(const v1::Guard &guard) {
  std::string text = absl::StrCat(guard.added_bytes() < 0 ? "saves " : "adds ", std::abs(guard.added_bytes()),
                                  " bytes of code");
  if (guard.has_when_failed())
    absl::StrAppend(&text, "; ", describeSpeedup(guard.when_failed()), " when the guard fails");
  return text;
}

std::string describeMissedBranches(const v1::BranchCoverage &coverage, const char *inputs) {
  constexpr std::size_t mostNamed = 12;
  if (coverage.taken() >= coverage.branches())
    return "";
  std::set<std::pair<std::string, unsigned>> lines;
  for (const v1::BranchCoverage::Condition &each : coverage.missed())
    lines.emplace(shortPath(each.place().file()), each.place().line());
  std::vector<std::string> places;
  for (const auto &[file, line] : lines)
    if (places.size() < mostNamed)
      places.push_back(absl::StrCat(file, ":", line));
  return absl::StrCat(
      "no ", inputs, " took ", coverage.branches() - coverage.taken(), " of the nest's ", coverage.branches(),
      " branches", places.empty() ? "" : ", at ", absl::StrJoin(places, ", "),
      lines.size() > mostNamed ? absl::StrCat(" and ", lines.size() - mostNamed, " more lines") : "");
}

bool lockDiffers(const v1::FunctionReport &function) {
  return std::ranges::any_of(function.loops(), [](const v1::LoopReport &loop) {
    return isFasterInLock(loop) != isFaster(loop) ||
           lockVerdictOf(loop).annotation().llvm() != loop.verdict().annotation().llvm();
  });
}

std::string describeHint(const v1::FunctionReport &function, const v1::Trial &trial) {
  std::vector<std::string> parts;
  for (const v1::LoopHint &each : trial.variant().hints()) {
    const std::string hint = summarize(decode(each.hint()));
    const auto loop =
        std::ranges::find(function.loops(), each.loop(), [](const auto &one) { return one.loop().id(); });
    if (each.loop() == trial.loop())
      parts.insert(parts.begin(), hint);
    else if (loop != function.loops().end() && loop->loop().place().line() > 0)
      parts.push_back(absl::StrCat("line ", loop->loop().place().line(), ": ", hint));
    else
      parts.push_back(absl::StrCat("loop ", each.loop(), ": ", hint));
  }
  return absl::StrJoin(parts, " + ");
}

std::string spell(const v1::Annotation &annotation, const std::string &emit) {
  if (annotation.hint().nodes().empty())
    return "(remove the loop's hint)";
  if (const Hint hint = decode(annotation.hint()); emit == "lock" || (emit != "llvm" && hasGuards(hint)))
    return summarize(hint);
  if (emit == "julia")
    return annotation.julia();
  if (emit == "fortran" && annotation.has_fortran())
    return annotation.fortran();
  return (emit == "pragma" || emit.empty()) && annotation.has_pragma() ? annotation.pragma()
                                                                       : annotation.llvm();
}

std::string spellForLibrary(const v1::Annotation &annotation) {
  return summarize(decode(annotation.hint())) + "  (in a system header, so only the lock can hold it)";
}

std::string describeEdit(const v1::SourceEdit &edit) {
  const v1::Place &place = edit.place();
  const std::string where =
      place.line() == 0 ? place.file()
                        : absl::StrCat(shortPath(place.file()), ":", place.line(), ":", place.column());
  if (edit.state() == v1::SourceEdit::WRITTEN)
    return where + ": now a pragma";
  return absl::StrCat(where, ": no pragma: ",
                      edit.state() == v1::SourceEdit::UNCHANGED
                          ? "the function has looptune's already, which --retune replaces"
                          : edit.reason());
}

std::string describeApplying(const v1::SourceEdit &edit, bool diff) {
  if (edit.state() == v1::SourceEdit::WRITTEN)
    return diff ? "in the patch" : "applied to " + shortPath(edit.place().file());
  return "not applied: " + (edit.state() == v1::SourceEdit::UNCHANGED
                                ? "the function has looptune's pragma already, which --retune replaces"
                                : edit.reason());
}

std::vector<std::string> describeLockUpdate(const v1::LockUpdate &lock) {
  std::vector<std::string> lines;
  for (const std::string &refusal : lock.refusals())
    lines.push_back("not locked: " + refusal);
  lines.push_back(
      absl::StrCat(shortPath(lock.file()), ": ", lock.written(), " written, ", lock.removed(), " removed"));
  return lines;
}

std::string describeSandbox(const v1::Sandbox &sandbox) {
  if (!sandbox.problem().empty())
    return "none: " + sandbox.problem();
  return sandbox.landlock() > 0 ? absl::StrCat("seccomp and Landlock ", sandbox.landlock())
                                : "seccomp; the kernel has no Landlock";
}

const char *describeKind(v1::Verdict::Kind kind) {
  if (kind == v1::Verdict::FASTER)
    return "faster";
  return kind == v1::Verdict::KEEP_DEFAULT ? "keep the default" : "not tunable";
}

std::vector<const v1::Trial *> rankedTrials(const v1::FunctionReport &function, const v1::LoopReport &loop) {
  std::vector<const v1::Trial *> ranked;
  for (const v1::Trial &trial : function.trials())
    if (trial.loop() == loop.loop().id() && trial.outcome() == v1::Trial::MEASURED && !trial.advice_only())
      ranked.push_back(&trial);
  std::ranges::sort(ranked, std::greater(), &v1::Trial::search_speedup);
  return ranked;
}

HeatMap::HeatMap(const v1::FunctionReport &function, const v1::LoopReport &loop) {
  const auto note = [&](const v1::Effect &effect, double speedup) {
    const std::pair cell(std::max(effect.width(), 1U), std::max(effect.interleave(), 1U));
    widths.insert(cell.first);
    interleaves.insert(cell.second);
    cells[cell] = std::max(cells[cell], speedup);
    return cell;
  };
  byDefault = note(loop.loop().by_default(), 1);
  const auto isGuarded = [](const v1::LoopHint &each) { return hasGuards(decode(each.hint())); };
  for (const v1::Trial *trial : rankedTrials(function, loop))
    if (std::ranges::none_of(trial->variant().hints(), isGuarded))
      note(trial->effects(static_cast<int>(loop.loop().id())), trial->search_speedup());
}

} // namespace looptune
