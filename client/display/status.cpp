#include "client/display/status.h"

#include "client/display/phrases.h"
#include "support/command_error.h"

#include <llvm/ADT/edit_distance.h>

#include <iostream>

namespace looptune {

void failWith(const absl::Status &status, const std::string &file) {
  const std::string message = printable(std::string(status.message()));
  if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) || absl::IsResourceExhausted(status))
    throw CommandError(message, ExitStatus::NoDaemon);
  if (absl::IsCancelled(status))
    throw CommandError("the job was cancelled, or the daemon was stopped", ExitStatus::NoDaemon);
  throw CommandError(file.empty() ? message : file + ": " + message);
}

DecisionLog traceOf(const Words &stages) {
  return {stages, [](const std::string &line) { std::cerr << printable("trace " + line + "\n"); }};
}

void printTrace(const v1::Answer &answer) {
  std::ranges::for_each(answer.trace(), traceOf({}).print);
}

std::string nearestName(const std::string &typed, const Words &names) {
  constexpr unsigned mostSlips = 2;
  const auto distance = [&](const std::string &name) {
    return llvm::ComputeEditDistance<char>({typed.data(), typed.size()}, {name.data(), name.size()});
  };
  const std::string nearest = std::ranges::min(names, {}, distance);
  return distance(nearest) <= mostSlips ? nearest : "";
}

} // namespace looptune
