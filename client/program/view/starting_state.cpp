#include "client/program/view/starting_state.h"

#include "client/program/view/mirror.h"

#include <algorithm>

namespace looptune {
namespace {

using Kind = Entry::Kind;

/// As much as a workload's recordings may take.
constexpr std::uintmax_t mostBytes = std::uintmax_t{512} << 20;

/// Adds the entries of a path and all below it. False if they would take more than `room`.
bool describe(const fs::path &path, Entries &entries, std::uintmax_t &room) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (fs::is_regular_file(status)) {
    const std::uintmax_t size = fs::file_size(path, ignored);
    entries[path] = {Kind::Copy};
    return size <= std::exchange(room, room - size);
  }
  if (fs::is_symlink(status))
    entries[path] = {Kind::Link, fs::read_symlink(path, ignored)};
  else if (!fs::exists(status))
    entries[path] = {Kind::Absent};
  if (!fs::is_directory(status))
    return true;
  entries[path] = {Kind::WholeFolder};
  return std::ranges::all_of(childrenOf(path),
                             [&](const fs::path &child) { return describe(child, entries, room); });
}

} // namespace

Entries keepStartingState(const std::set<fs::path> &paths, const fs::path &folder) {
  Entries state;
  std::uintmax_t room = mostBytes;
  for (const fs::path &path : paths) {
    Entries entries;
    if (std::uintmax_t left = room; !paths.contains(path.parent_path()) && describe(path, entries, left)) {
      room = left;
      state.merge(entries);
    }
  }
  fs::create_directories(folder);
  // Numbers name the copies, so that a workload that searches the project for its inputs finds none of them.
  std::size_t number = 0;
  for (auto &[path, entry] : state)
    if (entry.kind == Kind::Copy)
      copyWithTime(path, entry.text = folder / std::to_string(number++));
  return state;
}

} // namespace looptune
