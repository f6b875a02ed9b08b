#include "passes/formats/evidence.h"

#include "passes/hint/spelling.h"
#include "support/target/target.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <boost/crc.hpp>

#include <algorithm>
#include <array>

namespace looptune {
namespace {

constexpr std::string_view lead = "looptune.lock ";
constexpr std::size_t digits = 16;

struct Line {
  std::string_view word;
  std::set<std::string> BuildEvidence::*digests;
};
constexpr std::array kindsOfLine{Line{"applied ", &BuildEvidence::applied},
                                 Line{"awaiting ", &BuildEvidence::awaiting},
                                 Line{"withheld ", &BuildEvidence::withheld}};

} // namespace

std::string stableDigest(std::string_view text) {
  constexpr std::uint64_t ecma182 = 0x42F0E1EBA9EA3693;
  boost::crc_optimal<64, ecma182, UINT64_MAX> crc;
  crc.process_bytes(text.data(), text.size());
  return absl::StrCat(absl::Hex(crc.checksum(), absl::kZeroPad16));
}

std::string digestOf(const LockEntry &entry) {
  return stableDigest(absl::StrCat(entry.loop.function, "\n", entry.loop.code, " ", entry.loop.ordinal, " ",
                                   entry.loop.file, "\n", entry.target, "\n", entry.llvm, " ", entry.onlyOn,
                                   entry.reassoc ? "r" : "", entry.ivdep ? "i" : "", toLlvm(entry.hint)));
}

std::string labelOf(const LockEntry &entry) {
  if (entry.onlyOn == 0)
    return entry.place;
  return absl::StrCat(entry.place, " (only on family ", entry.onlyOn / modelsPerFamily, ", model ",
                      entry.onlyOn % modelsPerFamily, ")");
}

bool BuildEvidence::read(std::string_view bytes) {
  bool found = false;
  for (std::size_t at = 0; (at = bytes.find(lead)) != std::string_view::npos;) {
    bytes.remove_prefix(at + lead.size());
    for (const Line &line : kindsOfLine)
      if (const std::string_view digest =
              bytes.starts_with(line.word) ? bytes.substr(line.word.size(), digits) : "";
          digest.size() == digits && std::ranges::all_of(digest, absl::ascii_isxdigit)) {
        (this->*line.digests).emplace(digest);
        found = true;
      }
  }
  return found;
}

std::vector<std::string> BuildEvidence::lines() const {
  std::vector<std::string> all;
  for (const Line &line : kindsOfLine)
    for (const std::string &digest : this->*line.digests)
      all.push_back(std::string(lead).append(line.word).append(digest));
  return all;
}

} // namespace looptune
