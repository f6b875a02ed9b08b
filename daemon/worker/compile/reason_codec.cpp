#include "daemon/worker/compile/reason_codec.h"

#include "daemon/worker/compile/submission.h"
#include "passes/extract/branches.h"
#include "passes/extract/kernel.h"
#include "passes/ir/identity.h"
#include "proto/reasons.h"

#include <absl/strings/str_cat.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace looptune {
namespace {

/// Code that was inlined from another file, as `operator[]` is, stands at its call.
SourcePlace placeInOwnFile(const Instruction &instruction) {
  const DILocation *location = instruction.getDebugLoc();
  while (location && location->getInlinedAt() &&
         location->getFile() != location->getInlinedAtScope()->getFile())
    location = location->getInlinedAt();
  return location ? placeOf(*location) : SourcePlace();
}

} // namespace

v1::Reason encodeReason(const Reason &reason) {
  v1::Reason out =
      makeReason(reason.refusal.cause->code, asText(reason.refusal.text()), asText(remedyOf(reason.refusal)));
  if (const SourcePlace place = reason.culprit ? placeInOwnFile(*reason.culprit) : SourcePlace();
      place.line > 0) {
    out.mutable_place()->set_file(asText(place.file));
    out.mutable_place()->set_line(place.line);
    out.mutable_place()->set_column(place.column);
  }
  return out;
}

wire::Work encodeWork(const IterationWork &work) {
  wire::Work out;
  out.set_float_operations(work.floatOperations);
  out.set_double_operations(work.doubleOperations);
  out.set_float_divisions(work.floatDivisions);
  out.set_double_divisions(work.doubleDivisions);
  out.set_bytes(work.bytes);
  return out;
}

std::string digestOfLayout(const Function &entry) {
  std::string places;
  for (const GlobalValue *global : reachableFrom(entry)) {
    const auto *function = dyn_cast<Function>(global);
    if (!function || !function->getSubprogram())
      continue;
    places += pathOf(*function->getSubprogram());
    for (const Instruction &instruction : instructions(*function))
      if (const DILocation *location = instruction.getDebugLoc())
        absl::StrAppend(&places, " ", location->getLine(), ":", location->getColumn());
  }
  return digest(places);
}

} // namespace looptune
