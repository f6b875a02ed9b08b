#include "client/cli/built_hints.h"

#include "client/cc/products.h"

#include <algorithm>

namespace looptune {
namespace {

using Kind = CompilerCommand::Kind;

bool isOlder(const fs::path &file, const fs::path &other) {
  std::error_code ignored;
  return fs::last_write_time(file, ignored) < fs::last_write_time(other, ignored);
}

} // namespace

const std::optional<BuildEvidence> &BuiltHints::evidenceOf(const fs::path &file) {
  if (!evidence_.contains(file))
    evidence_[file] = evidenceIn(file);
  return evidence_[file];
}

std::optional<bool> BuiltHints::has(const fs::path &file, const Lock &equals, bool isLinked) {
  const std::optional<BuildEvidence> &evidence = evidenceOf(file);
  if (!evidence)
    return std::nullopt;
  return std::ranges::any_of(equals, [&](const LockEntry &entry) {
    const std::string digest = digestOf(entry);
    return (evidence->applied.contains(digest) || (!isLinked && evidence->awaiting.contains(digest))) &&
           !evidence->withheld.contains(stableDigest(labelOf(entry)));
  });
}

bool BuiltHints::isBehind(const CompilerCommand &link, const fs::path &object, const Lock &equals) {
  const fs::path output = link.output();
  if (has(output, equals, true) != false)
    return false;
  // The link had the entry's code, and left its hint out.
  if (output == object || has(output, equals, false) == true ||
      evidenceOf(output).value_or(BuildEvidence()).withheld.contains(stableDigest(labelOf(equals.at(0)))))
    return true;
  return std::ranges::any_of(inputsOf(link), [&](const fs::path &input) {
    if (input.extension() != ".a")
      return input == object;
    // A link takes only the members that it needs, so one that is up to date may well lack the entry.
    if (has(input, equals, false) == true)
      return isOlder(output, input);
    // An archive ends the name of each member with a slash.
    return mentions(input, object.filename().native() + "/") && mentions(input, equals.at(0).loop.function) &&
           (!isRegularFile(object) || isOlder(input, object));
  });
}

std::string BuiltHints::whereMissing(const LockEntry &entry, const Lock &equals) {
  for (std::size_t index = 0; index < builder_.plain().size(); ++index) {
    const Unit &unit = builder_.project().units[index];
    if (unit.output.empty() || !lists(builder_.plain()[index].listing, builder_.loopOf(entry)->mark) ||
        (!unit.ownCompiler.empty() && std::ranges::count(entry.handedOver, builder_.fileInLock(index)) == 0))
      continue;
    if (has(unit.output, equals, false) == false)
      return shortPath(unit.output) + " was built without it";
    std::set<fs::path> seen;
    for (const CompilerCommand &link : workspace_.commands)
      if (link.kind == Kind::Link && seen.insert(link.output()).second && isBehind(link, unit.output, equals))
        return shortPath(link.output()) + " was linked without it";
  }
  return "";
}

std::vector<fs::path> BuiltHints::withFormerEntries(const Lock &lock) {
  std::set<std::string> digests;
  for (const LockEntry &entry : lock)
    digests.insert(digestOf(entry));
  std::vector<fs::path> files;
  for (const CompilerCommand &command : workspace_.commands)
    for (const std::size_t source : command.sources) {
      // A library or a folder may have a lock of its own.
      const std::optional<fs::path> nearest =
          findLock((command.directory / command.words[source]).parent_path());
      if (!nearest || !isSameFile(*nearest, workspace_.lockFile) ||
          std::ranges::any_of(inputsOf(command), hasHints))
        continue;
      const BuildEvidence evidence = evidenceOf(command.output(source)).value_or(BuildEvidence());
      if ((!std::ranges::includes(digests, evidence.applied) ||
           !std::ranges::includes(digests, evidence.awaiting)) &&
          std::ranges::count(files, command.output(source)) == 0)
        files.push_back(command.output(source));
    }
  return files;
}

} // namespace looptune
