// The files that the compiler plugin and `looptune` exchange. Both always come from one build, so these
// formats are not part of the public contract.
#pragma once

#include "passes/formats/lock.h"

#include <map>

namespace looptune {

/// A number that stands for a loop's identity throughout a program. Never 0.
using Mark = unsigned;

/// Marks are below this. In a marked build an instruction's line is this plus its innermost loop's mark.
constexpr unsigned markLines = 1U << 29;

/// The mark that a line number encodes, or 0 if it encodes none.
constexpr Mark markAtLine(std::uint64_t line) {
  return line >= markLines ? line % markLines : 0;
}

/// Where the user's code calls a function of the C++ library.
struct UserCall {
  std::string source;
  unsigned line = 0;
  unsigned column = 0;
  /// The function that calls, and the one that it names, without template arguments.
  std::string caller;
  std::string callee;

  auto operator<=>(const UserCall &) const = default;
};

struct ListedLoop {
  LoopIdentity identity;
  bool internal = false;
  std::string target;
  std::string llvm;
  Mark mark = 0;
  /// The mark of the enclosing loop in the same function, or 0.
  Mark parent = 0;
  /// The function as the source names it.
  std::string name;
  std::string source;
  unsigned line = 0;
  unsigned column = 0;
  /// Whether the source gives the loop a hint.
  bool written = false;
  bool innermost = false;
  /// The parameters on which `restrict` would keep the loop's stores from aliasing its other accesses.
  std::vector<std::string> restrictable;
  /// For a loop of the C++ library, the calls that lead to it.
  std::vector<UserCall> userCalls;
  /// What the daemon's name for the loop starts with. It tells Rust's instantiations apart.
  std::string symbol;

  /// What LLVM did to the loop. The fields mirror v1::Effect.
  unsigned width = 0;
  unsigned interleave = 0;
  unsigned unroll = 0;
  bool fullyUnrolled = false;
  /// The library function that LLVM put in its place.
  std::string idiom;
  /// Its vectors gather or scatter.
  bool gathers = false;

  [[nodiscard]] bool isOptimized() const { return target.find(" -O0 ") == std::string::npos; }
};

/// One compiled copy of a nest, whose calls the program can record.
struct RecordingSite {
  std::uint64_t id = 0;
  /// The id of the enclosing site. This site is recorded only if that one cannot be.
  std::uint64_t parent = 0;
  /// The marks of the nest's loops, the outermost first.
  std::vector<Mark> marks;
  /// The reasons why a call may fail to be recorded. The recording refers to them by index.
  std::vector<std::string> obstacles;
  /// For each of those that is a call of a function from another file, its symbol; otherwise empty.
  std::vector<std::string> callees;
};

/// What the plugin found in one file.
struct Listing {
  std::vector<ListedLoop> loops;
  /// False under ThinLTO, where the vectoriser runs at link time.
  bool effectsKnown = false;
  std::vector<RecordingSite> sites;
  /// Why a hot loop has no site.
  std::map<Mark, std::string> unlifted;
  /// Why a hint was not applied, or not to every copy of its loop. The key is LockEntry::place.
  std::map<std::string, std::string> withheld;
  /// Why copies with constants were left as in a plain build, which a pragma cannot do. Same key as above.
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
  /// By site, the symbols of the functions that it was seen to call through pointers.
  std::map<std::uint64_t, std::vector<std::string>> targets;
  /// By symbol, the functions that nests may take from other files, each with the bitcode that has it.
  std::map<std::string, std::string> lenders;
};

/// The symbol by which other files reach a static function or variable of the file that wrote this bitcode.
std::string lentSymbol(const std::string &name, const std::filesystem::path &bitcode);
constexpr const char *lentMark = ".lent.";

std::filesystem::path nestFile(const std::filesystem::path &folder, std::uint64_t site);

/// The encoding is CBOR, which unlike JSON can hold a path of any bytes. The decoders throw std::exception.
std::string encodeListing(const Listing &listing);
Listing decodeListing(std::string_view bytes);
std::string encodePlan(const RecordingPlan &plan);
RecordingPlan decodePlan(std::string_view bytes);

} // namespace looptune
