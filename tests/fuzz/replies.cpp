// Runs whole searches against a simulated worker, whose replies the input changes field by field.
#include "proto/failure.h"
#include "tests/daemon/service/tampering_runner.h"
#include "tests/fuzz/target.h"

#include <google/protobuf/reflection.h>

#include <cmath>
#include <fuzzer/FuzzedDataProvider.h>

namespace looptune {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

void change(Message &message, FuzzedDataProvider &input, int depth);

template <typename Type>
using Setter = void (Reflection::*)(Message *, const FieldDescriptor *, Type) const;

/// `at` is -1 for a field that is not repeated, and the field's size for a new element.
template <typename Type>
void put(Message &message, const FieldDescriptor *field, int at, Setter<Type> setSingle,
         const std::type_identity_t<Type> &value) {
  const Reflection &reflection = *message.GetReflection();
  if (at < 0)
    return (reflection.*setSingle)(&message, field, value);
  const auto elements = reflection.GetMutableRepeatedFieldRef<Type>(&message, field);
  at < elements.size() ? elements.Set(at, value) : elements.Add(value);
}

Message &childAt(Message &message, const FieldDescriptor *field, int at) {
  const Reflection &reflection = *message.GetReflection();
  if (at < 0)
    return *reflection.MutableMessage(&message, field);
  return at < reflection.FieldSize(message, field) ? *reflection.MutableRepeatedMessage(&message, field, at)
                                                   : *reflection.AddMessage(&message, field);
}

void setValue(Message &message, const FieldDescriptor *field, int at, FuzzedDataProvider &input, int depth) {
  const std::uint32_t integer =
      input.ConsumeBool() ? input.ConsumeIntegral<std::uint8_t>() : input.ConsumeIntegral<std::uint32_t>();
  const auto real = [&] {
    return input.PickValueInArray<double>({0, -1, 1e-300, 1e-9, 1e18, 1e300, NAN, INFINITY, 1.0 * integer});
  };
  switch (field->cpp_type()) {
  case FieldDescriptor::CPPTYPE_MESSAGE:
    return change(childAt(message, field, at), input, depth + 1);
  case FieldDescriptor::CPPTYPE_DOUBLE:
    return put(message, field, at, &Reflection::SetDouble, real());
  case FieldDescriptor::CPPTYPE_FLOAT:
    return put(message, field, at, &Reflection::SetFloat, static_cast<float>(integer));
  case FieldDescriptor::CPPTYPE_UINT32:
    return put(message, field, at, &Reflection::SetUInt32, integer);
  case FieldDescriptor::CPPTYPE_INT32:
    return put(message, field, at, &Reflection::SetInt32, static_cast<std::int32_t>(integer));
  case FieldDescriptor::CPPTYPE_ENUM:
    return put(message, field, at, &Reflection::SetEnumValue, static_cast<int>(integer));
  case FieldDescriptor::CPPTYPE_BOOL:
    return put(message, field, at, &Reflection::SetBool, integer % 2 == 1);
  case FieldDescriptor::CPPTYPE_INT64:
    return put(message, field, at, &Reflection::SetInt64, input.ConsumeIntegral<std::int64_t>());
  case FieldDescriptor::CPPTYPE_UINT64:
    return put(message, field, at, &Reflection::SetUInt64, input.ConsumeIntegral<std::uint64_t>());
  case FieldDescriptor::CPPTYPE_STRING:
    return put(message, field, at, &Reflection::SetString,
               input.PickValueInArray({"", "f", "g", "default", "llvm.loop.vectorize.width"}));
  }
}

void change(Message &message, FuzzedDataProvider &input, int depth) {
  const Reflection &reflection = *message.GetReflection();
  const auto *type = message.GetDescriptor();
  if (type->field_count() == 0 || depth > 24)
    return;
  const FieldDescriptor *field = type->field(input.ConsumeIntegralInRange(0, type->field_count() - 1));
  const int action = input.ConsumeIntegralInRange(0, 7);
  if (action == 7)
    return reflection.ClearField(&message, field);
  if (!field->is_repeated())
    return setValue(message, field, -1, input, depth);
  const int size = reflection.FieldSize(message, field);
  if (action == 6 && size > 0)
    return reflection.RemoveLast(&message, field);
  setValue(message, field, action == 5 || size == 0 ? size : input.ConsumeIntegralInRange(0, size - 1), input,
           depth);
}

} // namespace

void fuzz(std::string_view bytes) {
  FuzzedDataProvider input(reinterpret_cast<const std::uint8_t *>(bytes.data()), bytes.size());
  const auto nextGap = [&] {
    return input.remaining_bytes() == 0 ? INT32_MAX : input.ConsumeIntegralInRange(0, 40);
  };
  int gap = nextGap();
  TamperingRunner runner(
      [&](Message &reply) {
        for (; gap == 0; gap = nextGap())
          change(reply, input, 0);
        --gap;
      },
      2);
  try {
    const v1::FunctionReport report = runner.tune();
    for (const v1::LoopReport &loop : report.loops())
      expect(std::isfinite(loop.verdict().measurement().speedup().estimate()));
  } catch (const Failure &failure) {
    expect(*failure.what() != 0);
  }
}

} // namespace looptune
