// The parts of the manual that are made from tables in the code, so that they cannot fall behind it.
#pragma once

#include "client/cli/help.h"

#include <filesystem>

namespace looptune {

std::string bashCompletion(const CommandHelp &top);
std::string zshCompletion(const CommandHelp &top);
/// The man page's sections on the options and the commands, in roff.
std::string manSections(const CommandHelp &top);

/// Replaces each line `@KEY@` of a Markdown page with a heading and the facts of the kind of hint that has
/// that metadata key. Throws unless the page has each kind once.
std::string hintReference(const std::string &page);
/// Markdown tables of every Cause that the sources below `folder` define.
std::string refusalTables(const std::filesystem::path &folder);

} // namespace looptune
