#include "client/program/validate/vetting.h"

namespace looptune {
namespace {

class Vetter {
public:
  Vetter(VariantBuilds &variants, Candidates &candidates, v1::ProgramReport &report)
      : variants_(variants), candidates_(candidates), report_(report) {}

  /// Hints that reorder floating point may change the outputs, so the others are judged without them.
  Choice run(Choice choice) {
    sift(choice, [&](const Choice &part) { return crashWith(part); });
    for (const auto &[mark, reason] : Builder::withheldIn(variants_.objectsOf(choice)))
      withhold(choice, mark, reason);
    Choice reordering;
    for (const auto &each : choice)
      if (reorders(each.second))
        reordering.insert(each);
    std::erase_if(choice, [](const auto &each) { return reorders(each.second); });
    vet(choice, false);
    if (!reordering.empty()) {
      choice.merge(reordering);
      vet(choice, true);
    }
    return choice;
  }

private:
  /// What was wrong with a mere guess says nothing of why its loop is slow, so the report leaves it out.
  void withhold(Choice &choice, Mark mark, const std::string &reason) {
    const auto hasLoop = [&](std::size_t group) { return candidates_.groups[group].marks.contains(mark); };
    for (auto &[group, option] : choice)
      if (candidates_.groups[group].isWideMove && option.hints.size() > 1 && option.hints.erase(mark) > 0)
        return;
    std::erase_if(choice, [&](const auto &each) {
      if (!hasLoop(each.first) || each.second.origin != Option::Origin::Guess)
        return false;
      candidates_.log(Stage::Program, nameOf(each.second), " is dropped: ", reason);
      ++candidates_.groups[each.first].withheldGuesses;
      return true;
    });
    candidates_.drop(choice, reason, hasLoop);
  }

  /// Takes out the options that cause a fault, found by halving. Returns whether there were any.
  bool sift(Choice &choice, const std::function<std::string(const Choice &)> &faultOf) {
    const std::string fault = choice.empty() ? "" : faultOf(choice);
    if (fault.empty())
      return false;
    Choice half(choice.begin(), std::next(choice.begin(), std::ssize(choice) / 2));
    const std::size_t before = choice.size();
    if (before > 1) {
      choice.erase(choice.begin(), std::next(choice.begin(), std::ssize(half)));
      sift(half, faultOf);
      sift(choice, faultOf);
      choice.merge(half);
    }
    if (choice.size() < before)
      sift(choice, faultOf);
    else
      candidates_.drop(choice, "with it, " + fault);
    return true;
  }

  [[nodiscard]] std::string crashWith(const Choice &choice) const {
    try {
      std::ignore = variants_.buildOf(choice);
      return "";
    } catch (const CompilerCrash &crash) {
      // If the carried entries alone do it, no option is to blame, and this ends the command.
      std::ignore = variants_.buildOf({});
      return "the compiler crashes on " + crash.file;
    }
  }

  /// Takes out the options that change what a workload does.
  void vet(Choice &choice, bool onlyExitStatus) {
    if (sift(choice, [&](const Choice &part) {
          return variants_.runner.differenceIn(variants_.buildOf(part, onlyExitStatus), onlyExitStatus);
        }))
      report_.add_notes(
          "a hint that should change no result was dropped because it did: LLVM has a fault, a promise of "
          "ivdep is untrue, or the program has undefined behaviour or a race");
  }

  VariantBuilds &variants_;
  Candidates &candidates_;
  v1::ProgramReport &report_;
};

} // namespace

Choice vetted(Choice choice, VariantBuilds &variants, Candidates &candidates, v1::ProgramReport &report) {
  return Vetter(variants, candidates, report).run(std::move(choice));
}

} // namespace looptune
