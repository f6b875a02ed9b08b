#include "client/cc/rustc_linker.h"

#include "client/cc/command_log.h"
#include "client/cc/in_build.h"
#include "client/cc/products.h"
#include "client/toolchain/crate_code.h"
#include "support/command_error.h"
#include "support/installation.h"

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <regex>

namespace looptune {

// NOLINTNEXTLINE(misc-use-internal-linkage): the library finds these by their arguments' namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CrateLink, linker, state, object, clang)

namespace {

constexpr const char *orderName = "looptune-link.cbor";
constexpr const char *notesName = "notes";

/// Puts one word in the place of the crate's objects, and returns those.
Words replaceObjects(Words &words, const fs::path &object) {
  Words objects;
  std::ranges::copy_if(words, std::back_inserter(objects), isCodeOfCrate);
  if (!objects.empty())
    *std::ranges::find(words, objects[0]) = object;
  std::erase_if(words, isCodeOfCrate);
  return objects;
}

/// rustc's folder holds the list of exported symbols, among others. The words are pointed to a copy of it.
void keepTemporaryFiles(Words &words, const fs::path &kept) {
  fs::remove_all(kept);
  fs::create_directories(kept);
  const std::regex inFolder("(?:--[a-z-]+=)?(.*/rustc[[:alnum:]]{6})/.*");
  for (std::smatch match; const std::string &word : words)
    if (std::regex_match(word, match, inFolder) && fs::is_directory(match.str(1))) {
      const std::string folder = match.str(1);
      fs::copy(folder, kept, fs::copy_options::recursive);
      for (std::string &each : words)
        absl::StrReplaceAll({{folder, kept.native()}}, &each);
      return;
    }
}

} // namespace

fs::path standInForLinker(const CrateLink &link, const fs::path &folder) {
  std::string order;
  nlohmann::json::to_cbor(link, order);
  writeFile(folder / orderName, order);
  // rustc chooses its flags by the linker's name.
  const fs::path path = folder / (link.linker.empty() ? "cc" : fs::path(link.linker).filename());
  fs::create_symlink(siblingExecutable("looptune"), path);
  return path;
}

bool isLinkerStandIn(const fs::path &program) {
  return program.is_absolute() && isRegularFile(program.parent_path() / orderName);
}

int linkCrate(Words typed) {
  const fs::path folder = fs::path(typed.at(0)).parent_path();
  const auto link = nlohmann::json::from_cbor(readFile(folder / orderName)).get<CrateLink>();
  typed[0] = link.linker.empty() ? "cc" : link.linker;
  if (!link.clang.empty())
    std::erase_if(typed,
                  [](const std::string &word) { return word.find("-plugin-opt=") != std::string::npos; });
  Words words = CompilerCommand::parse(typed, fs::current_path()).words;
  if (!link.clang.empty()) {
    typed = words;
    writeFile(folder / notesName,
              compileBitcode(link.clang, replaceObjects(typed, folder / "crate.o"), folder / "crate.o"));
  }
  if (const int status = runAsSelf(typed); status != 0)
    return status;
  attempt([&] {
    replaceObjects(words, link.object);
    keepTemporaryFiles(words, link.object.parent_path());
    const CompilerCommand command = CompilerCommand::parse(words, fs::current_path());
    noteCommand(link.state, command);
    noteProducts(link.state, command);
  });
  return 0;
}

std::string notesOfLink(const fs::path &folder) {
  return isRegularFile(folder / notesName) ? readFile(folder / notesName) : "";
}

std::string compileBitcode(Words clang, const Words &files, const fs::path &object) {
  const ScratchFolder scratch;
  joinBitcode(files, scratch.path() / "crate.bc");
  clang.insert(clang.end(), {"-w", "-c", scratch.path() / "crate.bc", "-o", object});
  const Process::Result result = runProcess({clang});
  if (result.status != 0)
    throw CommandError("cannot apply the loop hints:\n" + result.errors);
  return result.errors;
}

} // namespace looptune
