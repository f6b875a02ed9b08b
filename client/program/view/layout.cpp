#include "client/program/view/layout.h"

namespace looptune {

using Kind = Entry::Kind;

void Layout::put(const fs::path &path, Entry entry) {
  if (path.has_relative_path())
    open(path.parent_path());
  // '0' is the character after the slash.
  entries_.erase(entries_.lower_bound(path.native() + '/'), entries_.lower_bound(path.native() + '0'));
  entries_[path] = std::move(entry);
}

void Layout::open(const fs::path &folder) {
  // Other mounts can go on top of a real folder, as that of /dev/shm does.
  if (const Entry *known = find(folder);
      known &&
      (known->isFolder() || (hasMounts_ && (known->kind == Kind::Real || known->kind == Kind::ReadOnly))))
    return;
  put(folder, {Kind::Folder});
  if (!hasMounts_)
    for (const fs::path &child : childrenOf(folder))
      entries_[child] = {Kind::Real};
}

void Layout::close(const fs::path &folder) {
  if (const Entry *known = find(folder); !known || !known->isFolder())
    put(folder, {Kind::WholeFolder});
  else if (known->kind == Kind::Folder)
    entries_[folder] = {Kind::WholeFolder};
}

const Entry *Layout::find(const fs::path &path) const {
  const auto found = entries_.find(path);
  return found == entries_.end() ? nullptr : &found->second;
}

bool Layout::showsThrough(const fs::path &path) const {
  const Entry *parent = path.has_relative_path() ? find(path.parent_path()) : nullptr;
  return parent && (parent->kind == Kind::Overlay ||
                    (parent->kind == Kind::Folder && showsThrough(path.parent_path())));
}

std::vector<fs::path> childrenOf(const fs::path &folder) {
  std::vector<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator each(folder, error); !error && each != fs::directory_iterator();
       each.increment(error))
    children.push_back(each->path());
  return children;
}

} // namespace looptune
