#include "client/program/view/private_view.h"

#include "client/program/view/copies.h"
#include "client/program/view/mounts.h"
#include "support/command_error.h"
#include "support/paths.h"
#include "support/process.h"

namespace looptune {
namespace {

constexpr const char *mountsName = "mounts";

} // namespace

std::unique_ptr<PrivateView> PrivateView::open(ViewRequest wanted) {
  std::unique_ptr<PrivateView> view(new PrivateView(std::move(wanted)));
  ViewRequest &request = view->request_;
  request.hidden.insert(request.folder);
  if (request.spansHosts) {
    view->obstacle_ = "ranks may start on other hosts";
  } else {
    view->base_ = overlayEverything();
    std::error_code ignored;
    for (const fs::path &folder : request.likely)
      if (fs::is_directory(folder, ignored) && !isSystemFile(folder)) {
        view->base_.open(folder);
        for (const fs::path &child : childrenOf(folder))
          if (fs::is_fifo(fs::symlink_status(child, ignored)))
            view->base_.put(child, {Entry::Kind::Real});
      }
    for (const fs::path &path : request.guarded)
      if (fs::is_directory(path.parent_path(), ignored))
        view->base_.open(path.parent_path());
    addWhatOverlaysMiss(request.guarded, request.hidden, view->base_);
    // An overlay's upper folder cannot be on a network file system, nor on another overlay.
    if (view->canMountIn(request.folder) || view->canMountIn(resolved(view->scratch_.emplace().path())))
      return view;
    view->scratch_.reset();
    view->obstacle_ = "this system allows no overlay in a mount namespace";
  }
  view->settleIn(request.folder);
  for (const fs::path &path : request.guarded)
    view->redirection_.guarded.merge(withLinkedFiles(path, request.hidden));
  view->base_ = Layout();
  // Half of the disk's room is left for the outputs, and for everything else.
  addCopies(view->redirection_, fs::space(view->folder_).available / 2, view->base_);
  view->copiesAll_ = true;
  return view;
}

PrivateView::~PrivateView() {
  removeByForce(folder_);
}

void PrivateView::settleIn(const fs::path &folder) {
  removeByForce(std::exchange(folder_, folder));
  removeByForce(folder_);
  fs::create_directories(folder_);
  fs::permissions(folder_, fs::perms::owner_all);
  mirror_ = Mirror(folder_ / "files");
  request_.hidden.insert(folder_);
  redirection_ = {mirror_.root(), request_.guarded, request_.shared};
  redirection_.shared.insert(request_.hidden.begin(), request_.hidden.end());
}

bool PrivateView::canMountIn(const fs::path &folder) {
  settleIn(folder);
  reset({});
  try {
    return runProcess({.command = {"/bin/sh", "-c", ":"}, .prepare = [this] { return enter(); }}).status == 0;
  } catch (const CommandError &) {
    return false;
  }
}

bool PrivateView::copyAllGuarded() try {
  // The workload has most likely failed for reasons of its own, and its user should not wait long to hear it.
  constexpr std::uintmax_t mostBytes = std::uintmax_t{2} << 30;
  if (std::exchange(copiesAll_, true))
    return false;
  Layout layout = base_;
  // Root has no trouble with other users' files.
  std::set<fs::path> overlays;
  for (const auto &[path, entry] : layout.entries())
    if (entry.kind == Entry::Kind::Overlay && geteuid() != 0)
      overlays.insert(path);
  addWhatOverlaysMiss(overlays, request_.hidden, layout);
  addCopies(redirection_, std::min(fs::space(folder_).available / 2, mostBytes), layout);
  base_ = std::move(layout);
  return true;
} catch (const CommandError &) {
  return false;
}

void PrivateView::reset(const Entries &entries) {
  layout_ = base_;
  for (const auto &[path, entry] : entries)
    layout_.put(path, entry);
  if (layout_.hasMounts()) {
    layout_.put(folder_, {Entry::Kind::Absent});
    for (const fs::path &folder : request_.shared)
      layout_.put(folder, {Entry::Kind::Real});
  }
  removeByForce(folder_ / mountsName);
  fs::create_directory(folder_ / mountsName);
  mirror_.restore(layout_);
}

bool PrivateView::enter() const {
  return !layout_.hasMounts() || enterMounts(layout_, mirror_, folder_ / mountsName, request_.guarded);
}

std::string PrivateView::mapped(const std::string &word) const {
  if (base_.hasMounts())
    return word;
  return mapPathsIn(word, [&](const fs::path &path) {
    return isSystemFile(path) ? std::nullopt : redirection_.copyOf(resolved(path));
  });
}

} // namespace looptune
