#include "proto/arguments.h"

#include <cctype>
#include <cmath>
#include <cstdlib>

namespace looptune {

bool namesPath(std::string_view name, std::string_view path) {
  return path.ends_with(name) && (path.size() == name.size() || path[path.size() - name.size() - 1] == '.');
}

std::optional<long double> parseNumber(const std::string &text) {
  if (text == "true" || text == "false")
    return text == "true" ? 1 : 0;
  if (text.empty() || std::isspace(static_cast<unsigned char>(text.front())))
    return std::nullopt;
  char *end = nullptr;
  const long double value = std::strtold(text.c_str(), &end);
  if (end != text.c_str() + text.size() || !std::isfinite(value))
    return std::nullopt;
  return value;
}

} // namespace looptune
