#include "proto/validation.h"

#include "proto/hint_codec.h"

#include <algorithm>
#include <cmath>

namespace looptune {

std::string faultOf(const v1::StoredAnswer &answer) try {
  if (answer.fingerprint().empty() || answer.conditions().empty() || answer.machine().cpu_model().empty() ||
      answer.machine().llvm_version().empty())
    return "it lacks its fingerprint, conditions, CPU model or LLVM version";
  if (answer.report().has_error())
    return "it is an error, and no answer";
  // Dates are compared as text.
  if (!std::ranges::equal(
          answer.updated_at(), std::string_view("0000-00-00T00:00:00Z"),
          [](char got, char form) { return form == '0' ? got >= '0' && got <= '9' : got == form; }))
    return "its date is not of the form 2026-01-31T12:00:00Z";
  for (const v1::LoopReport &loop : answer.report().loops())
    for (const v1::Verdict *verdict : {&loop.verdict(), &loop.for_lock()}) {
      const v1::Speedup &speedup = verdict->measurement().speedup();
      if (!std::isfinite(speedup.estimate() + speedup.low() + speedup.high()))
        return "a speed-up is not a number";
      decode(verdict->annotation().hint());
    }
  for (const v1::Trial &trial : answer.report().trials())
    if (!std::isfinite(trial.search_speedup()))
      return "a trial's speed-up is not a number";
  return "";
} catch (const HintError &error) {
  return error.what();
}

bool hasUnknownFields(const google::protobuf::Message &message) {
  using google::protobuf::FieldDescriptor;
  const auto &reflection = *message.GetReflection();
  std::vector<const FieldDescriptor *> fields;
  reflection.ListFields(message, &fields);
  std::erase_if(fields, [](const FieldDescriptor *each) { return !each->message_type(); });
  for (const FieldDescriptor *field : fields)
    for (int at = 0; at < (field->is_repeated() ? reflection.FieldSize(message, field) : 1); ++at)
      if (hasUnknownFields(field->is_repeated() ? reflection.GetRepeatedMessage(message, field, at)
                                                : reflection.GetMessage(message, field)))
        return true;
  return !reflection.GetUnknownFields(message).empty();
}

} // namespace looptune
