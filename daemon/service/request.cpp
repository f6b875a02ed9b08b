#include "daemon/service/request.h"

#include "passes/hint/growth.h"
#include "proto/arguments.h"
#include "proto/failure.h"
#include "proto/hint_codec.h"
#include "proto/verdicts.h"
#include "support/decision_log.h"
#include "support/digest.h"
#include "support/limits.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace looptune {
namespace {

void require(bool condition, const std::string &problem) {
  if (!condition)
    throw Failure(v1::Error::BAD_REQUEST, problem);
}

void requireAtMost(int count, int limit, const char *things) {
  require(count <= limit, absl::StrCat("there are ", count, " ", things, ", and the limit is ", limit));
}

bool hasInput(const wire::Function &function, const std::string &name) {
  return std::ranges::any_of(function.arguments(),
                             [&](const std::string &path) { return namesPath(name, path); });
}

void validateRecording(const v1::Recording &recording, const v1::Kernel &kernel) {
  require(!recording.calls().empty(), "a workload of lifted nests needs recorded calls");
  require(std::isfinite(recording.seconds()) && recording.seconds() >= 0, "a recording's time is not a time");
  for (const v1::Recording::Call &call : recording.calls()) {
    require(call.nest() < static_cast<unsigned>(kernel.nests_size()),
            "a recorded call is of no nest of the kernel's");
    require(call.iterations() == 0 || kernel.nests(static_cast<int>(call.nest())).shortened(),
            "a recorded call stops early, and its nest is not shortened");
    require(std::isfinite(call.weight()) && call.weight() > 0, "a recorded call's weight is not above 0");
  }
}

/// A recording is the user's data, so the store keeps only its shape: for each nest, roughly how much memory
/// a call touches and what share of the calls it has.
v1::Recording shapeOf(const v1::Recording &recording) {
  double total = 0;
  std::map<std::pair<unsigned, int>, double> weights;
  for (const v1::Recording::Call &call : recording.calls()) {
    std::uint64_t bytes = 0;
    for (const v1::Recording::Span &span : call.memory())
      bytes += span.size();
    weights[{call.nest(), std::bit_width(bytes)}] += call.weight();
    total += call.weight();
  }
  v1::Recording shape;
  shape.set_shape(recording.shape());
  for (const auto &[kind, weight] : weights) {
    v1::Recording::Call &call = *shape.add_calls();
    call.set_nest(kind.first);
    call.set_weight(std::round(4 * weight / total));
    call.add_memory()->set_size(kind.second);
  }
  return shape;
}

/// The request's options that an answer depends on, with the defaults filled in.
v1::TuneRequest optionsOf(const v1::TuneRequest &request) {
  v1::TuneRequest options;
  *options.mutable_allow() = request.allow();
  *options.mutable_tries() = request.tries();
  options.set_language(request.language());
  options.set_exhaustive(request.exhaustive());
  options.set_no_guards(request.no_guards());
  if (request.has_max_growth_bytes())
    options.set_max_growth_bytes(request.max_growth_bytes());
  options.set_tolerance(request.has_tolerance() ? request.tolerance() : defaultTolerance);
  options.set_min_gain(request.has_min_gain() ? request.min_gain() : defaultMinGain);
  return options;
}

} // namespace

void requireSize(const char *what, std::uint64_t bytes, std::uint64_t limit) {
  require(bytes <= limit,
          absl::StrCat("the limit on ", what, " is ", limit / mebibyte, " MiB, and this request has ",
                       (bytes / mebibyte) + (bytes % mebibyte > 0 ? 1 : 0), " MiB"));
}

void validate(const v1::Kernel &kernel) {
  std::uint64_t ir = kernel.module().size();
  for (const v1::LiftedNest &nest : kernel.nests())
    ir += nest.module().size();
  requireSize("a module", ir, mostModuleBytes);
  requireSize("a module with what it links", kernel.ByteSizeLong(), mostKernelBytes);
  require(!kernel.module().empty() || !kernel.nests().empty(), "the module is empty");
  require(kernel.nests().empty() ||
              (kernel.module().empty() && kernel.functions().empty() && kernel.line() == 0),
          "lifted nests go with no module, function or line");
  require(v1::CompileOptions::Level_IsValid(kernel.options().level()), "the optimisation level is unknown");
}

void validate(const v1::ExplainRequest &request) {
  validate(request.kernel());
  require(std::isfinite(request.budget_seconds()) && request.budget_seconds() >= 0,
          "the budget must be a number that is not negative");
}

void validate(const v1::TuneRequest &request) {
  validate(request.kernel());
  for (const auto &[name, value] :
       {std::pair("the budget", request.budget_seconds()), std::pair("the tolerance", request.tolerance()),
        std::pair("the least gain", request.min_gain())})
    require(std::isfinite(value) && value >= 0, absl::StrCat(name, " must be a number that is not negative"));
  require(v1::TuneRequest::Language_IsValid(request.language()), "the language is unknown");
  require(!request.stored_only() || (!request.retune() && !request.with_assembly()),
          "a look-up goes with neither retuning nor assembly");
  require(request.stored_only() || !request.has_stored_for(), "only a look-up can be for another machine");
  requireAtMost(request.only_functions_size(), mostLoops, "functions to answer");
  for (const std::string &stage : request.trace())
    require(std::ranges::count(stageNames, stage) > 0,
            "a stage to trace must be one of " + absl::StrJoin(stageNames, ", "));
  requireAtMost(request.trace_size(), stageNames.size(), "stages to trace");
  requireAtMost(request.workloads_size(), mostWorkloads, "workloads");
  requireAtMost(request.tries_size(), mostTries, "hints to try");
  std::uint64_t bytes = 0;
  for (const v1::Workload &workload : request.workloads())
    bytes += workload.ByteSizeLong();
  requireSize("workloads", bytes, mostWorkloadBytes);
  for (const v1::Workload &workload : request.workloads())
    for (const v1::Argument &argument : workload.arguments())
      require(!argument.name().empty() && argument.value_case() != v1::Argument::VALUE_NOT_SET,
              "an argument needs a name and a value");
  const bool lifted = !request.kernel().nests().empty();
  requireAtMost(request.incumbents_size(), mostTries, "incumbents");
  require(request.incumbents().empty() || (lifted && !request.stored_only()),
          "incumbents go with lifted nests, and with no look-up");
  require(!lifted || !request.workloads().empty(), "lifted nests need a recording");
  for (const v1::Workload &workload : request.workloads()) {
    require(lifted ? workload.arguments().empty() : !workload.has_recording(),
            "recordings are for lifted nests, and arguments for modules");
    if (lifted)
      validateRecording(workload.recording(), request.kernel());
  }
  try {
    std::ranges::for_each(request.tries(), requireWithinLimits, decode);
    for (const auto &[mark, hint] : request.stale_hints())
      std::ignore = decode(hint);
    std::ranges::for_each(request.incumbents(), decode, &v1::TuneRequest::Incumbent::hint);
  } catch (const HintError &error) {
    require(false, error.what());
  }
}

void requireKnownArguments(const v1::TuneRequest &request, const wire::Description &description) {
  constexpr int mostListed = 40;
  for (const v1::Workload &workload : request.workloads())
    for (const v1::Argument &argument : workload.arguments()) {
      if (std::ranges::any_of(description.functions(),
                              [&](const auto &each) { return hasInput(each, argument.name()); }))
        continue;
      std::vector<std::string> lists;
      for (const wire::Function &function : description.functions()) {
        const auto &names = function.arguments();
        lists.push_back(absl::StrCat(
            function.name(), " has ", names.empty() ? "none" : "",
            absl::StrJoin(names.begin(), names.begin() + std::min(names.size(), mostListed), ", "),
            names.size() > mostListed ? " and more" : ""));
      }
      require(false, absl::StrCat("there is no argument named '", argument.name(), "'; ",
                                  absl::StrJoin(lists, "; ")));
    }
}

void overrideConstants(const v1::TuneRequest &request, wire::Function &function) {
  for (wire::CallFacts::Constant &constant : *function.mutable_call_facts()->mutable_constants())
    for (const v1::Workload &workload : request.workloads())
      for (const v1::Argument &argument : workload.arguments())
        if (argument.name() == constant.name() &&
            parseNumber(argument.constant()) != parseNumber(constant.value()))
          constant.set_overridden(true);
}

v1::TuneRequest narrowTo(const wire::Function &function, const v1::TuneRequest &request) {
  v1::TuneRequest narrowed = optionsOf(request);
  for (const v1::Workload &workload : request.workloads()) {
    std::map<std::string, const v1::Argument *> byName;
    for (const v1::Argument &argument : workload.arguments())
      if (hasInput(function, argument.name()))
        byName[argument.name()] = &argument;
    if (workload.has_recording()) {
      *narrowed.add_workloads() = workload;
      continue;
    }
    v1::Workload own;
    for (const auto &[name, argument] : byName)
      *own.add_arguments() = *argument;
    const std::string bytes = own.SerializeAsString();
    if (std::ranges::none_of(narrowed.workloads(),
                             [&](const auto &each) { return each.SerializeAsString() == bytes; }))
      *narrowed.add_workloads() = std::move(own);
  }
  if (narrowed.workloads().empty())
    narrowed.add_workloads();
  return narrowed;
}

v1::TuneRequest conditionsOf(const v1::TuneRequest &narrowed, const v1::Kernel &kernel) {
  v1::TuneRequest conditions = narrowed;
  *conditions.mutable_kernel()->mutable_options() = kernel.options();
  for (const std::string &object : kernel.objects())
    conditions.mutable_kernel()->add_objects(sha256(object));
  for (v1::Workload &workload : *conditions.mutable_workloads()) {
    for (v1::Argument &argument : *workload.mutable_arguments())
      if (argument.has_contents())
        argument.set_contents(sha256(argument.contents()));
    if (workload.has_recording())
      *workload.mutable_recording() = shapeOf(workload.recording());
  }
  return conditions;
}

std::string digestOfConditions(const wire::Function &function, const v1::TuneRequest &conditions,
                               int revision) {
  // Made-up values follow from the inputs' names, so those are part of the workload's shape.
  return sha256(absl::StrCat(revision, function.variable_names(), absl::StrJoin(function.selected(), ","),
                             "\n", absl::StrJoin(function.arguments(), ","), "\n",
                             conditions.SerializeAsString(), function.call_facts().SerializeAsString()));
}

std::string digestOfQuestion(const v1::TuneRequest &request) {
  std::string digests = sha256(request.kernel().SerializeAsString());
  for (const v1::Workload &workload : request.workloads())
    digests += sha256(workload.SerializeAsString());
  for (const v1::TuneRequest::Incumbent &incumbent : request.incumbents())
    digests += sha256(incumbent.SerializeAsString());
  return sha256(digests + " " + optionsOf(request).SerializeAsString());
}

std::string digestOfCopies(const wire::Function &function) {
  std::string all;
  for (const wire::Copy &copy : function.copies())
    absl::StrAppend(&all, copy.name(), " ", copy.fingerprint(), "\n");
  return sha256(all);
}

} // namespace looptune
