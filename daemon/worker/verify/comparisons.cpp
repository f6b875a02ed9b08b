#include "daemon/worker/verify/comparisons.h"

#include "daemon/worker/inputs/input_report.h"
#include "daemon/worker/verify/alias_rules.h"
#include "daemon/worker/verify/coverage.h"

#include <absl/strings/str_cat.h>

#include <csignal>

namespace looptune {
namespace {

constexpr double costlyTrace = 0.002;

/// Whether the source itself ended the call, as a failed assertion does.
bool isDeliberate(const Fault &fault) {
  return fault.kind == Fault::Kind::Exit || fault.kind == Fault::Kind::Exception ||
         (fault.kind == Fault::Kind::Signal && fault.code == SIGABRT);
}

bool endAlike(const std::optional<Fault> &one, const std::optional<Fault> &other) {
  return one && other ? one->kind == other->kind && one->code == other->code : !one && !other;
}

} // namespace

Comparisons::Comparisons(const Runtime &runtime, const Workload &workload, const wire::Check &request,
                         const std::vector<void *> &codes)
    : runtime_(runtime), workload_(workload), request_(request), codes_(codes),
      tracesLate_(workload.smaller().secondsToTrace() > costlyTrace &&
                  std::ranges::none_of(request.variants(), &wire::Check::Variant::reorders)),
      taken_(request.variants_size(), std::vector<std::uint8_t>(runtime.program().probes.branches_size())) {
  for (const wire::Check::Variant &variant : request.variants())
    standings_.emplace_back(Standing{.comparator = Comparator(variant.reorders())})
        .checked.set_outcome(v1::Trial::MEASURED);
}

void Comparisons::compareOnWorkload() {
  const Case own{"on the workload", workload_.recipe(), {}};
  const std::unique_ptr<Input> input = runtime_.makeInput(own.recipe, {});
  Selection all = selectFor(own);
  // A slow workload has been traced once, and its pages are mapped by a call.
  if (Trace again; (!workload_.isSlow() && runtime_.trace(*input, traceLimit(), again)) ||
                   !compareOn(own, *input, all, false))
    throw Failure(v1::Error::CRASHED, "the function failed on an input on which it ran before");
  noteTaken(workload_.trace(), all);
}

double Comparisons::traceLimit() const {
  // Where traces come late, they are of calls that are known to return.
  return workload_.callLimit() * (tracesLate_ ? 50 : 1);
}

std::unique_ptr<Input> Comparisons::traceIfDefined(const Case &each) const {
  std::unique_ptr<Input> input = runtime_.makeInput(each.recipe, each.variation);
  Trace trace;
  return runtime_.trace(*input, traceLimit(), trace) || trace.undefined ? nullptr : std::move(input);
}

bool Comparisons::compare(const Case &each) {
  const std::unique_ptr<Input> input = runtime_.makeInput(each.recipe, each.variation);
  if (tracesLate_)
    return compareAndConfirm(each, *input, selectFor(each), nullptr, false);
  Trace trace;
  return !runtime_.trace(*input, traceLimit(), trace) && !trace.undefined &&
         compareAndConfirm(each, *input, selectFor(each), &trace, false);
}

Comparisons::Traced Comparisons::traceWarily(const Case &each, std::uint64_t mostAccesses) const {
  Traced traced{runtime_.makeInput(each.recipe, each.variation)};
  wire::Prepare limits;
  limits.set_most_accesses(mostAccesses);
  Scrutiny scrutiny({});
  traced.fault =
      runtime_.trace(*traced.input, workload_.smaller().callLimit(), traced.trace, limits, &scrutiny);
  traced.strayed = scrutiny.strayed();
  return traced;
}

void Comparisons::compareExplored(const Case &each, const Traced &traced, bool mayStray) {
  if ((traced.fault && !isDeliberate(*traced.fault)) || traced.trace.undefined ||
      (traced.strayed && !mayStray))
    return;
  Selection selection = selectFor(each);
  // The error of reordering depends on the data, so unusual data is used only to reach a branch.
  std::erase_if(selection, [&](int index) {
    return request_.variants(index).reorders() &&
           std::ranges::equal(traced.trace.taken, taken_[index], std::less_equal());
  });
  // Unusual data may be large, and must not make the errors so far look small.
  for (const int index : selection) {
    Standing &standing = standings_[index];
    standing.checked.set_largest_error(
        std::max(standing.checked.largest_error(), standing.comparator.largestError()));
  }
  if (!selection.empty())
    compareAndConfirm(each, *traced.input, std::move(selection), &traced.trace, true);
}

Comparisons::Selection Comparisons::selectFor(const Case &each) const {
  Selection selection;
  for (int index = 0; index < request_.variants_size(); ++index) {
    const wire::Check::Variant &variant = request_.variants(index);
    // With infinities and NaNs, a sum depends on its order.
    if (standings_[index].checked.outcome() == v1::Trial::MEASURED &&
        (!each.variation.overlap || variant.may_overlap()) &&
        (each.variation.isFinite() || !variant.reorders()))
      selection.push_back(index);
  }
  return selection;
}

bool Comparisons::compareAndConfirm(const Case &each, Input &input, Selection selection, const Trace *trace,
                                    bool explored) {
  const std::vector<Standing> before = standings_;
  if (!compareOn(each, input, selection, explored))
    return false;
  const auto differs = [&](int index) {
    return standings_[index].checked.outcome() != v1::Trial::MEASURED ||
           standings_[index].comparator.largestError() >
               std::max(request_.tolerance(), before[index].comparator.largestError());
  };
  if (std::ranges::none_of(selection, differs)) {
    if (trace)
      noteTaken(*trace, selection);
    return true;
  }
  standings_ = before;
  const Traced traced = scrutinise(each);
  if (!traced.input)
    return false;
  // The user answers for an assertion of independence only on inputs like the workload.
  std::erase_if(selection, [&](int index) {
    return (explored || each.variation.overlap) &&
           std::ranges::any_of(request_.variants(index).independent(),
                               [&](unsigned loop) { return traced.trace.loops.at(loop).dependenceAt; });
  });
  const bool compared = compareOn(each, *traced.input, selection, explored);
  if (compared)
    noteTaken(traced.trace, selection);
  return compared;
}

/// Traces the case twice. The input is null if the source does not define the result.
Comparisons::Traced Comparisons::scrutinise(const Case &each) const {
  // An overlap shows within the first rows. This many take a fraction of a second to examine.
  constexpr std::size_t mostEvents = std::size_t{1} << 18;
  // Looking for dependences and keeping events make a trace several times slower.
  constexpr double slowdown = 10;
  wire::Prepare request;
  std::set<unsigned> independent;
  for (const wire::Check::Variant &variant : request_.variants())
    independent.insert(variant.independent().begin(), variant.independent().end());
  request.mutable_dependences_in()->Add(independent.begin(), independent.end());

  Traced traced{runtime_.makeInput(each.recipe, each.variation)};
  Scrutiny first({.stopsAtStrayStore = false, .events = mostEvents, .junk = 0});
  traced.fault = runtime_.trace(*traced.input, slowdown * traceLimit(), traced.trace, request, &first);
  if ((traced.fault && !isDeliberate(*traced.fault)) || traced.trace.undefined ||
      breaksAliasRules(first.events(), runtime_.program().probes))
    return {};
  const Outputs outputs(*traced.input);
  Comparator exactly;

  // A result that depends on what an unset variable holds is not defined. This byte makes an ordinary number.
  constexpr std::uint8_t otherJunk = 0x41;
  Scrutiny second({.stopsAtStrayStore = false, .junk = otherJunk});
  Trace again;
  traced.input->restore();
  if (!endAlike(runtime_.trace(*traced.input, slowdown * traceLimit(), again, {}, &second), traced.fault) ||
      again.taken != traced.trace.taken || !outputs.firstDifference(exactly).empty())
    return {};
  // LLVM may move a load past a store of another type, and then the default itself is not what the source
  // says.
  if (each.variation.overlap && each.variation.overlap->mixesTypes &&
      (call(runtime_.baseline(), *traced.input).fault || !outputs.firstDifference(exactly).empty()))
    return {};
  return traced;
}

Comparisons::Ending Comparisons::call(void *code, const Input &input) const {
  input.restore();
  Ending ending;
  ending.exceptions = exceptionsOf([&] { ending.fault = runtime_.call(code, input, workload_.callLimit()); });
  ending.error = runtime_.lastErrno();
  return ending;
}

/// Returns false if the case was dropped because the default code fails on it. Leaves in `selection` the
/// variants that were compared.
bool Comparisons::compareOn(const Case &each, Input &input, Selection &selection, bool explored) {
  const Ending expected = call(runtime_.baseline(), input);
  if (expected.fault && !(explored && isDeliberate(*expected.fault)))
    return false;
  // An overflow makes a sum depend on its order.
  if (explored && expected.exceptions != 0)
    std::erase_if(selection, [&](int index) { return request_.variants(index).reorders(); });
  if (each.variation.pageOffsets.empty())
    input.addMargins();
  input.freeze();
  const Outputs outputs(input);
  for (const int index : selection) {
    wire::Checked &checked = standings_[index].checked;
    judge(index, expected, outputs, call(codes_[index], input));
    if (checked.outcome() != v1::Trial::MEASURED) {
      checked.set_detail(absl::StrCat(each.label, ", ", checked.detail()));
      checked.set_input(dumpInput(input));
    }
  }
  return true;
}

void Comparisons::judge(int index, const Ending &expected, const Outputs &outputs, const Ending &actual) {
  const bool reorders = request_.variants(index).reorders();
  const auto fail = [&](v1::Trial::Outcome outcome, const std::string &problem) {
    standings_[index].checked.set_outcome(outcome);
    standings_[index].checked.set_detail(problem);
  };
  if (!endAlike(expected.fault, actual.fault)) {
    if (!actual.fault)
      fail(v1::Trial::WRONG_RESULT, "it returns where the default ends the program");
    else
      fail(actual.fault->kind == Fault::Kind::Timeout ? v1::Trial::TIMED_OUT : v1::Trial::CRASHED,
           runtime_.explain(*actual.fault).what());
  } else if (const std::string problem = outputs.firstDifference(standings_[index].comparator);
             !problem.empty()) {
    fail(reorders ? v1::Trial::OVER_TOLERANCE : v1::Trial::WRONG_RESULT, problem);
  } else if (reorders || expected.fault) {
    return;
  } else if (actual.error != expected.error) {
    fail(v1::Trial::WRONG_RESULT, absl::StrCat("errno is ", actual.error, ", not ", expected.error));
  } else if (const std::string raised = newException(expected.exceptions, actual.exceptions);
             !raised.empty() && !request_.variants(index).may_raise_flags()) {
    fail(v1::Trial::REFUSED, raised);
  }
}

void Comparisons::noteTaken(const Trace &trace, const Selection &selection) {
  for (const int index : selection)
    std::ranges::transform(trace.taken, taken_[index], taken_[index].begin(), std::bit_or());
}

bool Comparisons::lacks(std::size_t branch) const {
  for (std::size_t index = 0; index < standings_.size(); ++index)
    if (standings_[index].checked.outcome() == v1::Trial::MEASURED && taken_[index][branch] == 0)
      return true;
  return false;
}

bool Comparisons::anyPasses() const {
  return std::ranges::any_of(
      standings_, [](const Standing &each) { return each.checked.outcome() == v1::Trial::MEASURED; });
}

wire::Checks Comparisons::results() const {
  wire::Checks checks;
  for (const Standing &standing : standings_) {
    wire::Checked &result = *checks.add_results() = standing.checked;
    result.set_largest_error(std::max(result.largest_error(), standing.comparator.largestError()));
    applyTolerance(result, request_.tolerance());
  }
  reportBranches(runtime_.program().probes, request_, taken_, checks);
  return checks;
}

} // namespace looptune
