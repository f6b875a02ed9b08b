// Between the compiler plugin and `looptune`, which are always of one build. No part of the public contract.
#pragma once

#include "passes/hint/lock.h"

#include <map>

namespace looptune {

/// A number that stands for a loop's identity throughout a program. Never 0.
using Mark = unsigned;

/// Marks lie below this. In a marked build, the line of an instruction is this plus its innermost loop's
/// mark.
constexpr unsigned markLines = 1U << 29;

/// 0 for a line that stands for no loop.
constexpr Mark markAtLine(std::uint64_t line) {
  return line >= markLines ? line % markLines : 0;
}

/// What became of the lock in one module.
enum class LockOutcome : char { Plain = '0', Hinted = '1', AwaitsLinker = '2' };
/// Names a file to which the plugin adds its LockOutcome. It is no flag, which a compiler cache would hash.
constexpr const char *outcomeVariable = "LOOPTUNE_OUTCOME_FILE";

struct ListedLoop {
  LoopIdentity identity;
  bool internal = false;
  std::string target;
  std::string llvm;
  Mark mark = 0;
  /// The loop around it in its function, or 0.
  Mark parent = 0;
  /// The function as the source names it.
  std::string name;
  std::string source;
  unsigned line = 0;
  unsigned column = 0;
  /// The source gives it a hint.
  bool written = false;
  bool innermost = false;
  /// The parameters of its function on which `restrict` would part its stores from its other accesses.
  std::vector<std::string> restrictable;

  /// What LLVM did to it, as in v1::Effect.
  unsigned width = 0;
  unsigned interleave = 0;
  unsigned unroll = 0;
  bool fullyUnrolled = false;

  [[nodiscard]] bool isOptimized() const { return target.find(" -O0 ") == std::string::npos; }
};

/// One compiled copy of a nest, whose calls the program can record.
struct RecordingSite {
  std::uint64_t id = 0;
  /// The site around it. This one is recorded only if that one cannot be.
  std::uint64_t parent = 0;
  /// Its loops, the outermost first.
  std::vector<Mark> marks;
  /// What a call may run into that cannot be replayed, by the number that the recording gives.
  std::vector<std::string> obstacles;
};

/// What the plugin found in one file.
struct Listing {
  std::vector<ListedLoop> loops;
  /// False under ThinLTO, where the vectoriser runs at link time.
  bool effectsKnown = false;
  std::vector<RecordingSite> sites;
  /// Why a hot loop has no site.
  std::map<Mark, std::string> unlifted;
  /// By the place that its entry gives: why a hint was not applied, or not to every copy of its loop.
  std::map<std::string, std::string> withheld;
  /// Likewise: why copies with constants were left as in a plain build, which a pragma cannot do.
  std::map<std::string, std::string> spared;
};

bool lists(const Listing &listing, Mark mark);

/// What a recording build is to lift.
struct RecordingPlan {
  std::vector<Mark> hot;
  /// Loops that LLVM would unroll away before the lift.
  std::vector<Mark> keptRolled;
  /// Each site's module goes here, named by nestFile.
  std::string folder;
};

std::filesystem::path nestFile(const std::filesystem::path &folder, std::uint64_t site);

/// In CBOR, which unlike JSON takes a path of any bytes. The decoders throw std::exception.
std::string encodeListing(const Listing &listing);
Listing decodeListing(std::string_view bytes);
std::string encodePlan(const RecordingPlan &plan);
RecordingPlan decodePlan(std::string_view bytes);

} // namespace looptune
