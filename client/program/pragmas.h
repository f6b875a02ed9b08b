#pragma once

#include "client/program/project.h"
#include "looptune/v1/service.pb.h"
#include "passes/hint/lock.h"

namespace looptune {

struct PragmaOutcome {
  std::vector<v1::SourceEdit> edits;
  std::string patch;
  bool complete = true;
};

/// Writes a lock's entries into the sources as pragmas, where one says the same, and takes those out of
/// `lock`. With `diff`, only makes a patch. `folder` is a Builder's.
PragmaOutcome turnIntoPragmas(const Project &project, const std::filesystem::path &root,
                              const std::filesystem::path &folder, bool diff, bool replaceOwn, Lock &lock);

} // namespace looptune
