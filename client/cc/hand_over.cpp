#include "client/cc/hand_over.h"

#include "client/cc/in_build.h"
#include "client/cc/products.h"
#include "client/toolchain/flags.h"
#include "client/toolchain/hand_over.h"
#include "client/toolchain/splice.h"
#include "passes/formats/lock.h"

#include <llvm/Support/FileUtilities.h>

#include <algorithm>
#include <iostream>
#include <list>
#include <map>

namespace looptune {
namespace {

/// Returns whether it has made the object. The build's own is right too, so no failure here fails the build.
bool splice(const CompilerCommand &command, std::size_t source, const std::string &identity,
            const fs::path &lockFile, const fs::path &object) try {
  Splice splice{
      command.compilationOf(source), identity, command.words[source], {}, {"lock=" + lockFile.string()}};
  for (const Argument &argument : parseArguments(command.words, 1))
    if (argument.has(HidesPaths))
      std::copy_n(&command.words[argument.at], argument.count, std::back_inserter(splice.pathFlags));
  std::string notes;
  const bool applies = makeSpliced(splice, object, notes);
  std::cerr << notes;
  return applies && hasHints(object);
} catch (const std::exception &error) {
  std::cerr << "looptune: note: " + command.words[source] + " stays with " + identity + ": " + error.what() +
                   "\n";
  return false;
}

/// The objects with clang's code for the command's sources, by their index in its words.
std::map<std::size_t, fs::path> compileWithClang(const CompilerCommand &command, const std::string &identity,
                                                 const fs::path &lockFile, const LockSummary &lock,
                                                 std::list<llvm::FileRemover> &temporary) {
  std::map<std::size_t, fs::path> objects;
  for (const std::size_t source : command.sources) {
    const std::string file = pathInLock(command.directory / command.words[source], lockFile.parent_path());
    if (std::ranges::count(lock.handedOver, handOverDigest(file, identity)) == 0 ||
        std::ranges::count(command.words, "-S") > 0 || !isRegularFile(command.output(source)))
      continue;
    if (!canRun(receivingCompiler())) {
      noteOnce(receivingCompiler() + " is not installed, so the files that " + shortPath(lockFile) +
               " hands to it are built without loop hints");
      break;
    }
    // The output's folder is the one place that the build is known to be able to write to.
    const fs::path object = command.output(source).replace_filename(
        ".looptune-" + nameFor(command.output(source).string() + " " + std::to_string(source)));
    temporary.emplace_back(object.native());
    if (splice(command, source, identity, lockFile, object))
      objects[source] = object;
  }
  return objects;
}

} // namespace

int handOver(const Words &typed, const CompilerCommand &command, const std::string &identity,
             const fs::path &lockFile, const LockSummary &lock) {
  std::list<llvm::FileRemover> temporary;
  const std::map<std::size_t, fs::path> objects =
      compileWithClang(command, identity, lockFile, lock, temporary);
  Words link = command.words;
  for (auto each = objects.rbegin(); each != objects.rend(); ++each)
    if (const auto &[source, object] = *each; command.kind != CompilerCommand::Kind::Compile)
      link.insert(link.erase(link.begin() + static_cast<std::ptrdiff_t>(source)), {"-Xlinker", object});
    // The old object may be a hard link into a compiler cache, so it is not written to.
    else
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
