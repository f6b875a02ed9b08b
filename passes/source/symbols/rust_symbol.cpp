#include "passes/source/symbols/rust_symbol.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Demangle/Demangle.h>

#include <memory>

using namespace llvm;

namespace looptune {
namespace {

/// The letter that an escape such as `$LT$` or `$u20$` stands for, or the escape itself.
std::string unescaped(StringRef code) {
  constexpr unsigned lastAscii = 0x7f;
  if (unsigned letter = 0;
      code.starts_with('u') && !code.drop_front().getAsInteger(16, letter) && letter <= lastAscii)
    return {static_cast<char>(letter)};
  return StringSwitch<std::string>(code)
      .Case("LT", "<")
      .Case("GT", ">")
      .Case("LP", "(")
      .Case("RP", ")")
      .Case("C", ",")
      .Case("RF", "&")
      .Case("BP", "*")
      .Case("SP", "@")
      .Default(("$" + code + "$").str());
}

std::string decoded(StringRef part) {
  std::string text;
  if (part.starts_with("_$"))
    part = part.drop_front();
  while (!part.empty())
    if (part.consume_front("..")) {
      text += "::";
    } else if (part.consume_front("$")) {
      text += unescaped(part.split('$').first);
      part = part.split('$').second;
    } else {
      text += part.front();
      part = part.drop_front();
    }
  return text;
}

/// LLVM's demangler takes this scheme for C++, and so leaves its escapes and its hash.
std::string legacyPath(StringRef symbol) {
  constexpr std::size_t hashLength = 17;
  SmallVector<StringRef> parts;
  for (std::size_t length = 0; !symbol.consumeInteger(10, length) && length <= symbol.size();
       symbol = symbol.drop_front(length))
    parts.push_back(symbol.take_front(length));
  const StringRef hash = parts.size() > 1 ? parts.pop_back_val() : "";
  if (hash.size() != hashLength || !hash.starts_with('h') || !all_of(hash.drop_front(), isHexDigit) ||
      symbol.split('.').first != "E")
    return "";
  return join(to_vector(map_range(parts, decoded)), "::");
}

} // namespace

std::string rustPath(std::string_view symbol) {
  if (symbol.starts_with("_ZN"))
    return legacyPath(symbol.substr(3));
  const std::unique_ptr<char, decltype(&std::free)> path(
      symbol.starts_with("_R") ? rustDemangle(symbol.substr(0, symbol.find('.'))) : nullptr, std::free);
  return path ? path.get() : "";
}

} // namespace looptune
