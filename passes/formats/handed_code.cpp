#include "passes/formats/handed_code.h"

#include <nlohmann/json.hpp>

namespace looptune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HandedCode::Function, symbol, name, file, firstLine, lastLine, isEntry)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HandedCode::Static, symbol, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HandedCode, obstacle, functions, statics)

std::string encodeHandedCode(const HandedCode &code) {
  std::string bytes;
  nlohmann::json::to_cbor(code, bytes);
  return bytes;
}

HandedCode decodeHandedCode(std::string_view bytes) {
  return nlohmann::json::from_cbor(bytes).get<HandedCode>();
}

} // namespace looptune
