// A view in a mount namespace. The mirror becomes the root, and the real folders are overlaid on it.
#pragma once

#include "client/program/view/mirror.h"

namespace looptune {

/// A layout that shows the whole file system, and lets no write reach it but those to devices and sockets.
Layout overlayEverything();

/// Moves this process, which must have one thread, into a new namespace with the layout's mounts. `folder`
/// must be empty, and on the mirror's file system. A folder that takes no overlay becomes read-only, unless
/// it touches one of the `needed` paths. Returns false, with errno set, if it fails.
bool enterMounts(const Layout &layout, const Mirror &mirror, const fs::path &folder,
                 const std::set<fs::path> &needed);

/// The kernel's own files, which are never copied or overlaid.
bool isSystemFile(const fs::path &path);

} // namespace looptune
