// Runs whole searches against a simulated worker, whose replies the input changes field by field.
#include "proto/failure.h"
#include "tests/daemon/service/tampering_runner.h"
#include "tests/fuzz/target.h"

#include <cmath>
#include <fuzzer/FuzzedDataProvider.h>

namespace looptune {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

void change(Message &message, FuzzedDataProvider &input, int depth);

/// `at` is -1 for a field that is not repeated.
void setValue(Message &message, const FieldDescriptor *field, int at, FuzzedDataProvider &input, int depth) {
  const auto &reflection = *message.GetReflection();
  const auto integer =
      input.ConsumeBool() ? input.ConsumeIntegral<std::uint8_t>() : input.ConsumeIntegral<std::uint32_t>();
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
    change(at < 0 ? *reflection.MutableMessage(&message, field)
                  : *reflection.MutableRepeatedMessage(&message, field, at),
           input, depth + 1);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
    const double real =
        input.PickValueInArray<double>({0, -1, 1e-300, 1e-9, 1e18, 1e300, NAN, INFINITY, 1.0 * integer});
    at < 0 ? reflection.SetDouble(&message, field, real)
           : reflection.SetRepeatedDouble(&message, field, at, real);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT32) {
    at < 0 ? reflection.SetUInt32(&message, field, integer)
           : reflection.SetRepeatedUInt32(&message, field, at, integer);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    const std::string text = input.PickValueInArray({"", "f", "g", "default", "llvm.loop.vectorize.width"});
    at < 0 ? reflection.SetString(&message, field, text)
           : reflection.SetRepeatedString(&message, field, at, text);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL) {
    reflection.SetBool(&message, field, integer % 2 == 1);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_ENUM) {
    reflection.SetEnumValue(&message, field, static_cast<int>(integer));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    reflection.SetInt64(&message, field, input.ConsumeIntegral<std::int64_t>());
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT64) {
    reflection.SetUInt64(&message, field, input.ConsumeIntegral<std::uint64_t>());
  }
}

void change(Message &message, FuzzedDataProvider &input, int depth) {
  const auto &reflection = *message.GetReflection();
  const auto *type = message.GetDescriptor();
  if (type->field_count() == 0 || depth > 24)
    return;
  const FieldDescriptor *field = type->field(input.ConsumeIntegralInRange(0, type->field_count() - 1));
  const int action = input.ConsumeIntegralInRange(0, 7);
  if (action == 7)
    return reflection.ClearField(&message, field);
  if (!field->is_repeated())
    return setValue(message, field, -1, input, depth);
  if (action == 6 && reflection.FieldSize(message, field) > 0)
    return reflection.RemoveLast(&message, field);
  if (action == 5 || reflection.FieldSize(message, field) == 0) {
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE)
      reflection.AddMessage(&message, field);
    else if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE)
      reflection.AddDouble(&message, field, 1);
    else if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT32)
      reflection.AddUInt32(&message, field, 0);
    else
      reflection.AddString(&message, field, "");
  }
  setValue(message, field, input.ConsumeIntegralInRange(0, reflection.FieldSize(message, field) - 1), input,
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
