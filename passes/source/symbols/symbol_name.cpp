#include "passes/source/symbols/symbol_name.h"

#include "passes/source/symbols/rust_symbol.h"
#include "support/llvm_release.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>

#include <memory>

using namespace llvm;

namespace looptune {

std::string sourceName(const std::string &symbol) {
  if (const std::size_t region = symbol.find(release::parallelRegion); region != std::string::npos)
    return sourceName(symbol.substr(0, region));
  if (const std::size_t section = symbol.find(sectionMark); section != std::string::npos)
    return sourceName(symbol.substr(0, section));
  if (std::string path = rustPath(symbol); !path.empty())
    return path;
  // flang mangles a name as lower-case words, with a capital before each enclosing module and procedure.
  if (symbol.starts_with("_QM") || symbol.starts_with("_QF") || symbol.starts_with("_QP")) {
    std::string name;
    for (const char letter : symbol.substr(2))
      name += isUpper(letter) ? (name.empty() ? "" : "::") : std::string(1, letter);
    return name;
  }
  ItaniumPartialDemangler demangler;
  // A part that the compiler split off a function has a suffix.
  const std::string stem = symbol.substr(0, symbol.find('.'));
  if (demangler.partialDemangle(stem.c_str()) || !demangler.isFunction())
    return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(demangler.getFunctionName(nullptr, nullptr),
                                                         std::free);
  return name.get() + symbol.substr(stem.size());
}

std::string readableSymbol(const std::string &symbol) {
  const std::string path = rustPath(symbol);
  return path.empty() ? demangle(symbol) : path;
}

} // namespace looptune
