// Random C loops. All of these are for use inside a RapidCheck property or generator.
#pragma once

#include "tests/support/settings_generator.h"

#include <string>
#include <vector>

namespace looptune {

std::string oneOf(const std::vector<std::string> &choices);
std::string anyType();
bool isReal(const std::string &type);
std::string anyExpression(int depth, bool real);
std::string anyStatement(bool real);
std::string anyBody(const std::string &type);

/// `T name(T *a, const T *b, const T *c, const unsigned char *index, T gain, int k, int n)`, with one loop.
/// The arrays are indexed from -2 to 2 * max(n, 40) + 4, and `c` by `index` too.
std::string functionOf(const std::string &name, const std::string &type, const std::string &body);

Settings anyModestSettings();

} // namespace looptune
