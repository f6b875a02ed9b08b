// Which of the user's files a private view must hold as copies.
#pragma once

#include "client/program/view/layout.h"
#include "client/program/view/redirection.h"

namespace looptune {

/// Adds what an overlay gets wrong at or below these places. It cannot write to a file or in a folder whose
/// owner or group is not the user's own, and it shows a twin of a named pipe. Large files and large trees
/// are taken only in part.
void addWhatOverlaysMiss(const std::set<fs::path> &places, const std::set<fs::path> &skipped, Layout &layout);

/// Adds a copy of all that is guarded, apart from what is shared. Without mounts, scripts and symbolic links
/// are made to name the copies. Throws CommandError as soon as it is clear that they take more than `room`
/// bytes.
void addCopies(const Redirection &redirection, std::uintmax_t room, Layout &layout);

/// The path, with the files outside it that symbolic links at or below it lead to.
std::set<fs::path> withLinkedFiles(const fs::path &path, const std::set<fs::path> &skipped);

/// Whether a file is short enough to be a script, and is named or begins like one.
bool isScript(const fs::path &file);

} // namespace looptune
