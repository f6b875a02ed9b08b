#pragma once

#include "support/files.h"

#include <nlohmann/json.hpp>

namespace looptune {

inline void saveCbor(const std::filesystem::path &file, const nlohmann::json &json) {
  std::string bytes;
  nlohmann::json::to_cbor(json, bytes);
  writeAtomically(file, bytes);
}

} // namespace looptune
