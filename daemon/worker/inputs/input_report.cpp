#include "daemon/worker/inputs/input_report.h"

#include "proto/arguments.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <csignal>
#include <set>

namespace looptune {
namespace {

using Kind = Shape::Kind;
using Plan = Recipe::Plan;

std::string spell(long double value, const Shape &number) {
  return number.kind == Kind::Float ? absl::StrFormat("%.6Lg", value) : absl::StrFormat("%.0Lf", value);
}

/// Whether the buffer is one struct or one value, as opposed to an array.
bool isSingle(const Buffer &buffer) {
  if (buffer.role != Buffer::Role::Target)
    return buffer.plan->shape->kind != Kind::Array;
  return buffer.plan->shape->kind == Kind::Struct && !buffer.repeated &&
         buffer.touched().end <= static_cast<std::int64_t>(buffer.plan->shape->size);
}

/// Visits each non-struct part that the call read, in the buffers that hold a single value.
void forEachRead(const Input &input, const std::function<void(const Plan &)> &visit) {
  const std::function<void(const Buffer &, const Plan &, std::uint64_t)> walk = [&](const Buffer &buffer,
                                                                                    const Plan &plan,
                                                                                    std::uint64_t offset) {
    if (plan.shape->kind == Kind::Struct) {
      for (const Plan &part : plan.parts)
        walk(buffer, part, offset + part.field.offset);
    } else if (buffer.role == Buffer::Role::Frame ||
               (offset < buffer.loadedFields.size() ? buffer.loadedFields[offset] : !buffer.loaded.empty())) {
      visit(plan);
    }
  };
  for (const Buffer &buffer : input.buffers())
    if (buffer.madeUp && isSingle(buffer))
      walk(buffer, *buffer.plan, 0);
}

std::string describeBuffer(const Buffer &buffer) {
  const Plan *element = buffer.plan;
  while (element->shape->kind == Kind::Array)
    element = &element->parts.front();
  const Shape &shape = *element->shape;
  const auto size = std::max<std::int64_t>(static_cast<std::int64_t>(shape.size), 1);
  const Extent touched = buffer.touched().with({0, 0});
  std::string text =
      absl::StrCat(shape.name.empty() ? (shape.kind == Kind::Pointer ? "pointer" : "struct") : shape.name,
                   "[", (touched.size() + size - 1) / size, "]");
  if (buffer.loaded.empty() || !buffer.madeUp)
    return text;
  if (element->given && element->given->contents)
    return text + " from a file";
  if (!shape.isNumber() || shape.kind == Kind::Enum)
    return text;
  return element->low == element->high
             ? absl::StrCat(text, " of ", spell(element->low, shape))
             : absl::StrCat(text, " in ", spell(element->low, shape), "..", spell(element->high, shape));
}

} // namespace

std::vector<const Plan *> scalarsRead(const Input &input) {
  std::vector<const Plan *> found;
  forEachRead(input, [&](const Plan &plan) {
    if ((plan.shape->isNumber() && !plan.field.isDerived()) || plan.field.role == Field::Role::End)
      found.push_back(&plan);
  });
  return found;
}

v1::WorkloadReport reportInputs(const Input &input) {
  v1::WorkloadReport report;
  const auto add = [&](const Plan &plan, const std::string &value, bool buffer, bool madeUp) {
    v1::WorkloadReport::Input &each = *report.add_inputs();
    each.set_name(plan.path);
    each.set_value(value);
    each.set_buffer(buffer);
    each.set_made_up(madeUp && !plan.given);
  };
  for (const Plan *scalar : scalarsRead(input))
    add(*scalar, spell(scalar->scalar, *scalar->shape), false, true);
  std::set<std::pair<std::string, const Shape *>> named;
  for (const Buffer &buffer : input.buffers())
    if (!isSingle(buffer) && !buffer.touched().empty() &&
        named.emplace(buffer.name(), buffer.plan->shape).second)
      add(*buffer.plan, describeBuffer(buffer) + (buffer.repeated ? " each" : ""), true, buffer.madeUp);
  // What the user set is shown even if it is a field of an array's elements, or was never read.
  for (const Recipe::Given &given : input.recipe().given())
    if (std::ranges::none_of(report.inputs(),
                             [&](const auto &each) { return namesPath(given.name, each.name()); }))
      add({.path = given.name, .given = &given},
          given.contents ? "@file"
                         : absl::StrFormat("%.19Lg", given.low) +
                               (given.high > given.low ? absl::StrFormat("..%.19Lg", given.high) : ""),
          false, false);
  return report;
}

std::vector<const Plan *> integerScalars(const Input &input) {
  std::vector<const Plan *> found = scalarsRead(input);
  std::erase_if(found, [](const Plan *plan) {
    const Kind kind = plan->shape->kind;
    return kind != Kind::Pointer && ((kind != Kind::Signed && kind != Kind::Unsigned) ||
                                     plan->shape->size < 2 || plan->scalar < 0 || plan->scalar > INT32_MAX);
  });
  return found;
}

std::string adviceFor(const Input &input, const Fault &fault) {
  std::vector<std::string> unmade;
  forEachRead(input, [&](const Plan &plan) {
    if (plan.shape->kind == Kind::Pointer && !plan.shape->element)
      unmade.push_back("`" + plan.path + "`");
  });
  if (!unmade.empty() && fault.code == SIGSEGV && reinterpret_cast<std::uintptr_t>(fault.address) < pageBytes)
    return "no function can be made up for " + absl::StrJoin(unmade, " or ") +
           ": tune a wrapper that passes a real one";

  std::vector<std::string> guessed;
  const v1::WorkloadReport report = reportInputs(input);
  for (const v1::WorkloadReport::Input &each : report.inputs())
    if (each.made_up())
      guessed.push_back(absl::StrCat(each.name(), "=", each.value()));
  if (guessed.empty())
    return "none of the inputs that it read was made up";
  return "if these made-up inputs are the cause, set them with --arg: " + absl::StrJoin(guessed, ", ");
}

std::string dumpInput(const Input &input) {
  constexpr std::int64_t mostBytes = 8192;
  constexpr std::size_t lineBytes = 48;
  std::string text;
  for (const Plan *scalar : scalarsRead(input))
    absl::StrAppend(&text, scalar->path, " = ", spell(scalar->scalar, *scalar->shape), "\n");
  for (const Buffer &buffer : input.buffers()) {
    const Extent touched = buffer.touched();
    if (touched.empty())
      continue;
    absl::StrAppendFormat(&text, "%s, at %p, bytes %d to %d%s:\n", buffer.name(), buffer.base, touched.begin,
                          touched.end, touched.size() > mostBytes ? " (the first of them)" : "");
    const std::int64_t end = std::min(touched.end, touched.begin + mostBytes);
    for (const auto &[offset, page] : buffer.pages)
      for (std::int64_t at = std::max(offset, touched.begin); at < std::min(offset + std::ssize(page), end);
           at += lineBytes)
        absl::StrAppend(
            &text, "  ", at, ": ",
            absl::BytesToHexString(page.substr(at - offset, std::min<std::size_t>(lineBytes, end - at))),
            "\n");
  }
  return text;
}

} // namespace looptune
