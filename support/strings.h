#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace looptune {

/// The words of a command line, or any other list of strings.
using Words = std::vector<std::string>;

bool isAny(const std::string &word, std::initializer_list<std::string_view> words);

/// Splits a command as a POSIX shell would, with no expansion.
Words splitCommand(std::string_view command);

} // namespace looptune
