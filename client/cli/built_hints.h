#pragma once

#include "client/cli/workspace.h"
#include "client/program/build/builder.h"
#include "passes/formats/evidence.h"

namespace looptune {

/// The entries that the objects, archives and programs on disk really have, by the evidence in them.
class BuiltHints {
public:
  BuiltHints(const Workspace &workspace, const Builder &builder) : workspace_(workspace), builder_(builder) {}

  /// Names a file that should have the entry and does not; empty if there is none. The build must be one that
  /// applies the entry. `equals` has the entries that can take its place, itself among them.
  std::string whereMissing(const LockEntry &entry, const Lock &equals);
  /// The outputs of compiles that have an entry which the lock no longer has.
  std::vector<std::filesystem::path> withFormerEntries(const Lock &lock);

private:
  const std::optional<BuildEvidence> &evidenceOf(const std::filesystem::path &file);
  /// Nothing if the file cannot tell. Only a linked file must be done with the linker's part.
  std::optional<bool> has(const std::filesystem::path &file, const Lock &equals, bool isLinked);
  /// Whether the link's output should have the object's code, and lacks the entry only for want of a rebuild.
  bool isBehind(const CompilerCommand &link, const std::filesystem::path &object, const Lock &equals);

  const Workspace &workspace_;
  const Builder &builder_;
  std::map<std::filesystem::path, std::optional<BuildEvidence>> evidence_;
};

} // namespace looptune
