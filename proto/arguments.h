// What both ends must agree on about a v1::Argument.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace looptune {

/// Whether an argument's name means the input at `path`: the whole of it, or its last parts.
bool namesPath(std::string_view name, std::string_view path);

/// A decimal or hexadecimal number, `true` or `false`. The type holds every 64-bit integer exactly.
std::optional<long double> parseNumber(const std::string &text);

} // namespace looptune
