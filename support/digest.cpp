#include "support/digest.h"

#include <absl/strings/escaping.h>

#include <array>
#include <openssl/sha.h>

namespace looptune {

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char *>(bytes.data()), bytes.size(), digest.data());
  return absl::BytesToHexString(std::string(digest.begin(), digest.end()));
}

} // namespace looptune
