#include "client/rewrite/patch.h"

#include "client/display/phrases.h"
#include "client/rewrite/verification.h"
#include "proto/verdicts.h"
#include "support/command_error.h"
#include "support/installation.h"
#include "support/llvm_release.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

namespace looptune {

struct Patch::Winner {
  const v1::FunctionReport *function = nullptr;
  const v1::LoopReport *loop = nullptr;
  edit::Outcome outcome;

  [[nodiscard]] bool pending() const { return outcome.refusal.empty() && !outcome.edits.empty(); }
};

namespace {

std::string objectionTo(const v1::Verdict &verdict, const fs::path &file) {
  if (!verdict.pragma_conflict().empty())
    return verdict.pragma_conflict();
  if (isFortran(file) && !verdict.annotation().has_fortran())
    return "no directive can spell this hint";
  if (!isFortran(file) && !isIr(file) && !verdict.annotation().has_pragma())
    return "no pragma can spell this hint";
  if (!verdict.needs_argument().empty())
    return absl::StrCat("the size was made up, and the hint is not known to hold at all sizes; give the real "
                        "ones with --arg ",
                        verdict.needs_argument(), "=...");
  return "";
}

edit::Wish wishFor(const v1::LoopReport &report, const fs::path &file) {
  const v1::Verdict &verdict = report.verdict();
  const v1::Place &place = report.loop().place();
  edit::Wish wish{
      .file = place.file(),
      .line = place.line(),
      .column = place.column(),
      .pragmas =
          absl::StrSplit(isFortran(file) ? verdict.annotation().fortran() : verdict.annotation().pragma(),
                         '\n', absl::SkipEmpty()),
      .comments = {absl::StrFormat("%.2fx as tuned%s.", verdict.measurement().speedup().estimate(),
                                   verdict.holds_to() > 0 ? "; " + describeRange(verdict) : "")},
      .silenceWarning = verdict.effect().jam() > 0,
      .loop = report.loop().name(),
      .metadata = verdict.annotation().llvm()};
  if (verdict.classes().reassoc())
    wish.comments.emplace_back("Reorders floating point.");
  if (verdict.classes().ivdep())
    wish.comments.push_back(absl::StrCat("Correct only if ", promiseOf(report.loop().model()), "."));
  if (wish.silenceWarning)
    wish.comments.emplace_back(absl::StrCat("Needs -mllvm -", release::jamOption, "."));
  return wish;
}

std::string runEditor(const edit::Request &request, const Compilation &compilation) {
  const std::string input =
      nlohmann::json(request).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  Process::Result found = runProcess({{siblingExecutable("looptune-edit")}, compilation.directory}, input);
  if (found.status != 0)
    throw CommandError("cannot find the loops in the source, which was left as it is:\n" + found.errors);
  return std::move(found.output);
}

std::vector<edit::Outcome> outcomesOf(const edit::Request &request, const CompiledFile &source) {
  const fs::path &file = source.compilation.file;
  if (!isFortran(file) && !isIr(file))
    return nlohmann::json::parse(runEditor(request, source.compilation)).get<std::vector<edit::Outcome>>();
  std::vector<edit::Outcome> outcomes;
  for (const edit::Wish &wish : request.wishes) {
    // IR is edited as a whole, once it is known which wishes are left.
    if (isIr(file))
      outcomes.push_back({.file = file, .edits = {{}}, .offset = std::hash<std::string>()(wish.loop)});
    else if (isSameFile(wish.file, file))
      outcomes.push_back(planDirectives(source.bytes, wish, request.replaceOwn));
    else
      outcomes.push_back({.refusal = "the loop is in an included file; looptune.lock can hint it"});
  }
  return outcomes;
}

std::ptrdiff_t linesIn(std::string_view text) {
  // A file may end its lines with a carriage return alone.
  return std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

/// Lists each edit to the file once, by offset. Edits at the same offset keep their order.
template <typename Winners>
std::multimap<std::size_t, edit::ByteEdit> editsTo(const std::string &file, const Winners &winners) {
  std::multimap<std::size_t, edit::ByteEdit> edits;
  for (const auto &winner : winners)
    for (const edit::ByteEdit &each : winner.outcome.edits)
      if (winner.pending() && winner.outcome.file == file &&
          std::ranges::none_of(edits, [&](const auto &known) { return known.second == each; }))
        edits.emplace(each.offset, each);
  return edits;
}

} // namespace

Patch Patch::plan(const CompiledFile &source, v1::Answer &answer, bool replaceOwn) {
  Patch patch(source);
  patch.settle(answer, replaceOwn);
  return patch;
}

void Patch::settle(v1::Answer &answer, bool replaceOwn) {
  std::vector<Winner> winners;
  for (const v1::FunctionReport &function : answer.functions())
    for (const v1::LoopReport &loop : function.loops())
      if (isFaster(loop))
        winners.push_back({&function, &loop});
  if (winners.empty())
    return;

  locate(winners, replaceOwn);
  do {
    // A function's hints were measured together, and hold only together.
    for (Winner &winner : winners)
      if (winner.pending() && std::ranges::any_of(winners, [&](const Winner &other) {
            return other.function == winner.function && !other.pending();
          }))
        winner.outcome.refusal =
            "its gain was measured together with another loop's hint, which is not applied";
    compose(winners);
  } while (!after_.empty() && !isIr(source_.compilation.file) && !confirm(winners));

  for (const Winner &winner : winners) {
    v1::SourceEdit &edit = *answer.add_edits();
    *edit.mutable_place() = winner.loop->loop().place();
    if (isIr(source_.compilation.file)) {
      edit.mutable_place()->Clear();
      edit.mutable_place()->set_file(source_.compilation.file);
    }
    edit.set_reason(winner.outcome.refusal);
    if (!winner.outcome.refusal.empty())
      edit.set_state(v1::SourceEdit::REFUSED);
    else
      edit.set_state(winner.pending() ? v1::SourceEdit::WRITTEN : v1::SourceEdit::UNCHANGED);
    files_.push_back(winner.outcome.file);
  }
}

void Patch::locate(std::vector<Winner> &winners, bool replaceOwn) {
  const auto changed = [](const std::string &file) {
    return CommandError(shortPath(file) + " changed while it was being tuned, and was left as it is");
  };
  if (readFile(source_.compilation.file) != source_.bytes)
    throw changed(source_.compilation.file);
  edit::Request request{.command = source_.frontend, .replaceOwn = replaceOwn};
  for (const Winner &winner : winners)
    request.wishes.push_back(wishFor(*winner.loop, source_.compilation.file));
  const std::vector<edit::Outcome> outcomes = outcomesOf(request, source_);

  for (std::size_t index = 0; index < winners.size(); ++index) {
    edit::Outcome &outcome = winners[index].outcome = outcomes.at(index);
    if (winners[index].pending())
      outcome.refusal = objectionTo(winners[index].loop->verdict(), source_.compilation.file);
    // Two instantiations or callers may each have a winner for one loop. Each was tried on the other.
    for (std::size_t earlier = 0; earlier < index && winners[index].pending(); ++earlier) {
      const Winner &other = winners[earlier];
      if (!other.pending() || other.outcome.file != outcome.file || other.outcome.offset != outcome.offset)
        continue;
      if (request.wishes[earlier].metadata == request.wishes[index].metadata)
        outcome.edits = other.outcome.edits;
      else
        outcome.refusal = "the loop gets the hint found for " + other.function->name();
    }
    if (!winners[index].pending() || before_.contains(outcome.file))
      continue;
    before_[outcome.file] = readFile(outcome.file);
    if (fs::equivalent(outcome.file, source_.compilation.file)
            ? before_[outcome.file] != source_.bytes
            : fs::last_write_time(outcome.file) > source_.readAt)
      throw changed(outcome.file);
  }
}

void Patch::compose(const std::vector<Winner> &winners) {
  after_.clear();
  if (const fs::path &file = source_.compilation.file; isIr(file)) {
    edit::Request request{.ir = file};
    for (const Winner &winner : winners)
      if (winner.pending())
        request.wishes.push_back(wishFor(*winner.loop, file));
    if (!request.wishes.empty())
      after_[file] = runEditor(request, source_.compilation);
    return;
  }
  for (const auto &[file, before] : before_) {
    std::string after;
    std::size_t copied = 0;
    for (const auto &[offset, each] : editsTo(file, winners)) {
      after.append(before, copied, offset - copied).append(each.text);
      copied = offset + each.length;
    }
    if (after.append(before, copied) != before)
      after_[file] = std::move(after);
  }
}

bool Patch::confirm(std::vector<Winner> &winners) const {
  const bool jams = std::ranges::any_of(
      winners, [](const Winner &each) { return each.loop->verdict().effect().jam() > 0; });
  const Verification verification = Verification::run(source_.compilation, after_, jams);
  std::vector<std::string> problems;
  for (const Winner &winner : winners) {
    std::string &problem = problems.emplace_back();
    if (!winner.pending())
      continue;
    const v1::Place &place = winner.loop->loop().place();
    std::ptrdiff_t line = place.line();
    for (const auto &[offset, each] : editsTo(winner.outcome.file, winners))
      if (offset <= winner.outcome.offset)
        line += linesIn(each.text) -
                linesIn(std::string_view(before_.at(winner.outcome.file)).substr(offset, each.length));
    problem = verification.mismatch(place.file(), line, winner.loop->verdict());
  }
  // A new warning that no single loop accounts for causes all the edits to be refused.
  const bool blamed = std::ranges::any_of(problems, std::not_fn(&std::string::empty));
  for (std::size_t index = 0; index < winners.size(); ++index) {
    const std::string &complaint = verification.newComplaint();
    if (winners[index].pending() && (blamed ? !problems[index].empty() : !complaint.empty()))
      winners[index].outcome.refusal =
          complaint.empty() ? "with the pragma, your compiler does not do what was timed: " + problems[index]
                            : "with the pragma, your compiler gives a new " + complaint;
  }
  return !blamed && verification.newComplaint().empty();
}

bool Patch::write(v1::Answer &answer) const {
  bool complete = true;
  for (const auto &[file, after] : after_) {
    try {
      replaceFile(file, before_.at(file), after);
    } catch (const CommandError &error) {
      complete = false;
      for (int index = 0; index < answer.edits_size(); ++index)
        if (v1::SourceEdit &edit = *answer.mutable_edits(index);
            files_[index] == file && edit.state() == v1::SourceEdit::WRITTEN) {
          edit.set_state(v1::SourceEdit::REFUSED);
          edit.set_reason(error.what());
        }
    }
  }
  return complete;
}

std::string Patch::diff() const {
  std::string patch;
  for (const auto &[file, after] : after_) {
    // Git takes a name in C's quotes, whatever is in it.
    const std::string name = shortPath(fs::canonical(file));
    const auto label = [&](const char *side) {
      const std::string path = side + name.substr(name.starts_with('/') ? 1 : 0);
      const std::string escaped = absl::CEscape(path);
      return escaped == path && path.find(' ') == std::string::npos
                 ? path
                 : '"' + absl::StrReplaceAll(escaped, {{"\\'", "'"}}) + '"';
    };
    const Process::Result result =
        runProcess({{"diff", "-a", "-u", "--label", label("a/"), "--label", label("b/"), file, "-"}}, after);
    if (result.status != 1)
      throw CommandError("diff failed: " + result.errors);
    patch += result.output;
  }
  return patch;
}

} // namespace looptune
