#include "client/program/view/copies.h"

#include "client/program/view/mounts.h"
#include "support/command_error.h"
#include "support/paths.h"
#include "support/strings.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>
#include <sys/stat.h>

namespace looptune {
namespace {

using Kind = Entry::Kind;

/// A file of this size is not copied without need.
constexpr std::uintmax_t largeBytes = 64 << 20;

/// Visits a tree level by level, and only so much of it as takes a fraction of a second.
void visitTop(const fs::path &top, const std::set<fs::path> &skipped,
              const std::function<void(const fs::path &, const struct stat &)> &visit) {
  constexpr std::size_t mostVisited = 50'000;
  std::deque<fs::path> paths{top};
  for (std::size_t next = 0; next < std::min(paths.size(), mostVisited); ++next) {
    struct stat status{};
    if (isSystemFile(paths[next]) || skipped.contains(paths[next]) ||
        lstat(paths[next].c_str(), &status) != 0)
      continue;
    visit(paths[next], status);
    if (S_ISDIR(status.st_mode) && paths.size() < mostVisited)
      std::ranges::move(childrenOf(paths[next]), std::back_inserter(paths));
  }
}

class Copier {
public:
  Copier(const Redirection &redirection, Layout &layout, std::uintmax_t room)
      : redirection_(redirection), layout_(layout), room_(room) {}

  void add(const fs::path &path) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0 || redirection_.shared.contains(path))
      layout_.put(path, {Kind::Absent});
    else if (S_ISLNK(status.st_mode))
      addLink(path);
    else if (isSystemFile(path) || (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)))
      layout_.put(path, {Kind::Real});
    else if (S_ISDIR(status.st_mode))
      addFolder(path);
    else if (std::cmp_greater(status.st_size, largeBytes) && access(path.c_str(), W_OK) != 0)
      layout_.put(path, {Kind::ReadOnly});
    else
      addFile(path, status.st_size);
  }

private:
  void addFolder(const fs::path &folder) {
    layout_.close(folder);
    for (const fs::path &child : childrenOf(folder))
      add(child);
  }

  void addLink(const fs::path &link) {
    std::error_code ignored;
    fs::path target = fs::read_symlink(link, ignored);
    // A relative link that stays among the copies is kept as it is.
    if (const fs::path real = resolved(link.parent_path() / target);
        !layout_.hasMounts() && !isSystemFile(target) && (target.is_absolute() || !redirection_.copyOf(real)))
      target = redirection_.copyOf(real).value_or(real);
    layout_.put(link, {Kind::Link, target});
  }

  void addFile(const fs::path &file, std::uintmax_t size) {
    if (bytes_ += size; bytes_ > room_)
      throw CommandError(
          absl::StrCat("the workload must run in a scratch copy of its files, and with ", shortPath(file),
                       " they take more than the ", room_ >> 20,
                       " MiB that the disk can spare; a large file needs no copy if it is read-only"));
    if (layout_.hasMounts() || !isScript(file))
      return layout_.put(file, {Kind::Copy, file});
    layout_.put(file, {Kind::Text, mapPathsIn(readFile(file), [&](const fs::path &path) {
                         return redirection_.copyOf(resolved(path));
                       })});
  }

  const Redirection &redirection_;
  Layout &layout_;
  std::uintmax_t room_;
  std::uintmax_t bytes_ = 0;
};

} // namespace

void addWhatOverlaysMiss(const std::set<fs::path> &places, const std::set<fs::path> &skipped,
                         Layout &layout) {
  std::intmax_t room = 4 * largeBytes;
  for (const fs::path &place : places)
    visitTop(place, skipped, [&](const fs::path &path, const struct stat &status) {
      const auto isMissed = [&] {
        return (status.st_uid != geteuid() || status.st_gid != getegid()) && access(path.c_str(), W_OK) == 0;
      };
      if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
        layout.put(path, {Kind::Real});
      } else if (S_ISDIR(status.st_mode) && isMissed()) {
        layout.open(path);
      } else if (S_ISREG(status.st_mode) && std::cmp_less(status.st_size, largeBytes) &&
                 status.st_size < room && isMissed()) {
        layout.put(path, {Kind::Copy, path});
        room -= status.st_size;
      }
    });
}

void addCopies(const Redirection &redirection, std::uintmax_t room, Layout &layout) {
  Copier copier(redirection, layout, room);
  const fs::path *outer = nullptr;
  for (const fs::path &path : redirection.guarded)
    if (!outer || !isWithin(path, *outer))
      copier.add(*(outer = &path));
}

std::set<fs::path> withLinkedFiles(const fs::path &path, const std::set<fs::path> &skipped) {
  std::set<fs::path> paths{path};
  visitTop(path, skipped, [&](const fs::path &link, const struct stat &status) {
    if (S_ISLNK(status.st_mode) && isRegularFile(link) && access(link.c_str(), W_OK) == 0 &&
        access(link.c_str(), X_OK) != 0 && !isWithin(resolved(link), path))
      paths.insert(resolved(link));
  });
  return paths;
}

bool isScript(const fs::path &file) {
  constexpr std::uintmax_t mostBytes = 1 << 20;
  if (std::error_code ignored; fs::file_size(file, ignored) > mostBytes)
    return false;
  std::array<char, 2> start{};
  return std::ifstream(file).read(start.data(), start.size()) &&
         (start == std::array{'#', '!'} || isAny(file.extension(), {".sh", ".bash"}));
}

} // namespace looptune
