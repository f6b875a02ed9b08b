#include "daemon/service/request.h"

#include "daemon/search/subject.h"
#include "proto/arguments.h"
#include "proto/failure.h"
#include "proto/hint_codec.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <openssl/sha.h>

namespace looptune {
namespace {

void require(bool condition, const std::string &problem) {
  if (!condition)
    throw Failure(v1::Error::BAD_REQUEST, problem);
}

bool hasInput(const wire::Function &function, const std::string &name) {
  return std::ranges::any_of(function.arguments(),
                             [&](const std::string &path) { return namesPath(name, path); });
}

} // namespace

void validate(const v1::Kernel &kernel) {
  require(!kernel.module().empty(), "the module is empty");
  require(v1::CompileOptions::Level_IsValid(kernel.options().level()), "the optimisation level is unknown");
}

void validate(const v1::TuneRequest &request) {
  validate(request.kernel());
  for (const auto &[name, value] :
       {std::pair("the budget", request.budget_seconds()), std::pair("the tolerance", request.tolerance()),
        std::pair("the least gain", request.min_gain())})
    require(std::isfinite(value) && value >= 0, absl::StrCat(name, " must be a number that is not negative"));
  require(
      request.workloads_size() <= mostWorkloads,
      absl::StrCat("there are ", request.workloads_size(), " workloads, and the limit is ", mostWorkloads));
  for (const v1::Workload &workload : request.workloads())
    for (const v1::Argument &argument : workload.arguments())
      require(!argument.name().empty() && argument.value_case() != v1::Argument::VALUE_NOT_SET,
              "an argument needs a name and a value");
  try {
    std::ranges::for_each(request.tries(), decode);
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

v1::TuneRequest narrowTo(const wire::Function &function, const v1::TuneRequest &request) {
  v1::TuneRequest narrowed;
  *narrowed.mutable_allow() = request.allow();
  *narrowed.mutable_tries() = request.tries();
  narrowed.set_exhaustive(request.exhaustive());
  const Goals goals(request);
  narrowed.set_tolerance(goals.tolerance);
  narrowed.set_min_gain(goals.minGain);

  for (const v1::Workload &workload : goals.workloads) {
    std::map<std::string, const v1::Argument *> byName;
    for (const v1::Argument &argument : workload.arguments())
      if (hasInput(function, argument.name()))
        byName[argument.name()] = &argument;
    v1::Workload own;
    for (const auto &[name, argument] : byName)
      *own.add_arguments() = *argument;
    const std::string bytes = own.SerializeAsString();
    if (std::ranges::none_of(narrowed.workloads(),
                             [&](const auto &each) { return each.SerializeAsString() == bytes; }))
      *narrowed.add_workloads() = std::move(own);
  }
  return narrowed;
}

v1::TuneRequest conditionsOf(const v1::TuneRequest &narrowed, const v1::Kernel &kernel) {
  v1::TuneRequest conditions = narrowed;
  *conditions.mutable_kernel()->mutable_options() = kernel.options();
  for (const std::string &object : kernel.objects())
    conditions.mutable_kernel()->add_objects(sha256(object));
  for (v1::Workload &workload : *conditions.mutable_workloads())
    for (v1::Argument &argument : *workload.mutable_arguments())
      if (argument.has_contents())
        argument.set_contents(sha256(argument.contents()));
  return conditions;
}

SearchKey keyOf(const wire::Function &function, const v1::TuneRequest &conditions,
                const v1::Machine &machine) {
  // Raised when a fix makes earlier answers untrustworthy. They stay in the store, and are not served.
  constexpr int revision = 1;
  // Made-up values follow from the inputs' names, so those are part of the workload's shape.
  return {
      function.fingerprint(),
      sha256(absl::StrCat(revision, function.variable_names(), absl::StrJoin(function.selected(), ","), "\n",
                          absl::StrJoin(function.arguments(), ","), "\n", conditions.SerializeAsString())),
      machine};
}

std::string digestOfCopies(const wire::Function &function) {
  std::string all;
  for (const wire::Copy &copy : function.copies())
    absl::StrAppend(&all, copy.name(), " ", copy.fingerprint(), "\n");
  return sha256(all);
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char *>(bytes.data()), bytes.size(), digest.data());
  return absl::BytesToHexString(std::string(digest.begin(), digest.end()));
}

} // namespace looptune
