#include "client/cc/hand_over.h"

#include "client/cc/in_build.h"
#include "client/cc/replacement.h"
#include "client/toolchain/hand_over.h"
#include "passes/formats/lock.h"

#include <algorithm>
#include <iostream>
#include <map>

namespace looptune {
namespace {

/// The objects that clang has made for the command's sources, by their index in its words.
std::map<std::size_t, fs::path> compileWithClang(const CompilerCommand &command, const std::string &identity,
                                                 const fs::path &lockFile, const LockSummary &lock,
                                                 std::optional<ScratchFolder> &scratch) {
  std::map<std::size_t, fs::path> objects;
  for (const std::size_t source : command.sources) {
    const std::string file = pathInLock(command.directory / command.words[source], lockFile.parent_path());
    if (std::ranges::count(lock.handedOver, handOverDigest(file, identity)) == 0 ||
        std::ranges::count(command.words, "-S") > 0)
      continue;
    if (!canRun(receivingCompiler())) {
      noteOnce(receivingCompiler() + " is not installed, so the files that " + shortPath(lockFile) +
               " hands to it are built without loop hints");
      break;
    }
    const fs::path object = (scratch ? *scratch : scratch.emplace()).path() / (std::to_string(source) + ".o");
    std::string obstacle;
    if (attempt([&] {
          if (compileInstead(command, source, identity,
                             {"lock=" + lockFile.string(), "instead-of=" + identity}, object, obstacle))
            objects[source] = object;
        }) &&
        !obstacle.empty())
      std::cerr << "looptune: note: " << command.words[source] << " stays with " << identity << ": "
                << obstacle << "\n";
  }
  return objects;
}

} // namespace

int handOver(const Words &typed, const CompilerCommand &command, const std::string &identity,
             const fs::path &lockFile, const LockSummary &lock) {
  std::optional<ScratchFolder> scratch;
  const std::map<std::size_t, fs::path> objects =
      compileWithClang(command, identity, lockFile, lock, scratch);
  Words link = command.words;
  for (auto each = objects.rbegin(); each != objects.rend(); ++each)
    if (const auto &[source, object] = *each; command.kind != CompilerCommand::Kind::Compile)
      link.insert(link.erase(link.begin() + static_cast<std::ptrdiff_t>(source)), {"-Xlinker", object});
    // The old object may be a hard link into a compiler cache, so it is not written to.
    else if (isRegularFile(command.output(source)))
      writeAtomically(command.output(source), readFile(object));
  if (link != command.words) {
    link.emplace_back("-w");
    if (runProcess({link, command.directory}).status != 0) {
      std::cerr << "looptune: note: clang's objects do not link, so all files stay with " + identity + "\n";
      return runAsSelf(typed);
    }
  }
  return 0;
}

} // namespace looptune
