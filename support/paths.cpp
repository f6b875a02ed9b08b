#include "support/paths.h"

#include <climits>

#include <algorithm>

namespace looptune {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view separators = " \t\n:;,=\"'`<>|&(){}@";

bool startsPath(std::string_view text, std::size_t at) {
  if (text[at] != '/')
    return false;
  std::string_view lead = text.substr(0, at);
  lead.remove_prefix(lead.find_last_of(separators) + 1);
  return lead.empty() || (lead.starts_with('-') && std::ranges::all_of(lead, [](unsigned char letter) {
                            return letter == '-' || std::isalpha(letter) != 0;
                          }));
}

/// The length of the shortest path at the start of `text` that is mapped, and what it is mapped to.
std::optional<std::pair<std::size_t, std::string>> mapStart(std::string_view text,
                                                            const PathMapping &mapping) {
  text = text.substr(0, std::min<std::size_t>(text.find('\n'), PATH_MAX));
  for (std::size_t end = 0; end < text.size();) {
    end = std::min(text.find_first_of(separators, end + 1), text.size());
    if (const std::optional<fs::path> mapped = mapping(text.substr(0, end)))
      return std::pair(end, mapped->native() + (text[end - 1] == '/' && mapped->has_filename() ? "/" : ""));
  }
  return std::nullopt;
}

} // namespace

bool isWithin(const fs::path &path, const fs::path &folder) {
  const std::string &text = path.native();
  const std::string &start = folder.native();
  return text.starts_with(start) &&
         (text.size() == start.size() || start.ends_with('/') || text[start.size()] == '/');
}

fs::path resolved(const fs::path &path) {
  std::error_code error;
  fs::path real = fs::weakly_canonical(path, error);
  if (error)
    real = path.lexically_normal();
  return real.has_filename() ? real : real.parent_path();
}

std::string mapPathsIn(std::string_view text, const PathMapping &mapping) {
  std::string result;
  for (std::size_t at = 0; at < text.size();)
    if (const auto mapped = startsPath(text, at) ? mapStart(text.substr(at), mapping) : std::nullopt) {
      result += mapped->second;
      at += mapped->first;
    } else {
      result += text[at++];
    }
  return result;
}

Relocation Relocation::between(fs::path was, fs::path is) {
  Relocation relocation;
  relocation.moved_ = was.parent_path();
  while (was != is && was.has_filename() && was.filename() == is.filename()) {
    was = was.parent_path();
    is = is.parent_path();
  }
  relocation.from_ = std::move(was);
  relocation.to_ = std::move(is);
  return relocation;
}

std::string Relocation::operator()(const std::string &text) const {
  if (from_ == to_)
    return text;
  return mapPathsIn(text, [&](const fs::path &named) -> std::optional<fs::path> {
    // A build may have named the checkout through a symbolic link.
    const fs::path path = isWithin(named, from_) ? named : resolved(named);
    if (!isWithin(path, from_))
      return std::nullopt;
    const fs::path rest = path.lexically_relative(from_);
    const fs::path here = rest == "." ? to_ : to_ / rest;
    std::error_code ignored;
    const bool hasMoved = isWithin(path, moved_) || fs::exists(here, ignored) ||
                          (!fs::exists(path, ignored) && fs::exists(here.parent_path(), ignored));
    return hasMoved ? std::optional(here) : std::nullopt;
  });
}

} // namespace looptune
