#include "proto/unknown_fields.h"

#include <google/protobuf/message.h>

namespace looptune {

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
