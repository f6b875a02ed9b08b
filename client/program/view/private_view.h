// A workload runs dozens of times, on copies of the program, and none of that may show in the user's files.
// So each run gets a private view of them. A Layout says where the view differs from the real files, and a
// Mirror holds those entries and takes what the run writes. The mirror is put back before the next run.
//
// Where the kernel allows, the mirror is overlaid on the whole file system, in a mount namespace (mounts.h).
// Elsewhere, and for processes on other hosts, it is a scratch copy of what is guarded, and the run's paths
// are led to it (redirection.h).
#pragma once

#include "client/program/view/mirror.h"
#include "client/program/view/redirection.h"

#include <memory>

namespace looptune {

struct ViewRequest {
  /// A folder for the view alone. It is emptied first, and removed at the end.
  fs::path folder;
  /// What no run may change on any system. All paths have their symbolic links resolved.
  std::set<fs::path> guarded;
  /// Other folders in which a run is likely to write.
  std::set<fs::path> likely;
  /// looptune's own folders, in which a run's writes are real.
  std::set<fs::path> shared;
  /// looptune's other folders, which no run needs.
  std::set<fs::path> hidden;
  /// Some of a run's processes may be started on other hosts, or by a daemon.
  bool spansHosts = false;
};

/// Throws std::exception.
class PrivateView {
public:
  static std::unique_ptr<PrivateView> open(ViewRequest request);
  PrivateView(const PrivateView &) = delete;
  PrivateView &operator=(const PrivateView &) = delete;
  ~PrivateView();

  /// Undoes the last run, and puts these entries in the view.
  void reset(const Entries &entries);
  /// Moves a new process into the view, if that has mounts. Returns false, with errno set, if it fails.
  [[nodiscard]] bool enter() const;
  /// An overlay cannot rename a real folder, nor write to every file. This copies all that is guarded, so
  /// that it need not. Returns false if that is done already, or there is no room.
  bool copyAllGuarded();

  [[nodiscard]] const Mirror &mirror() const { return mirror_; }
  /// Null if the view has mounts.
  [[nodiscard]] const Redirection *redirection() const { return base_.hasMounts() ? nullptr : &redirection_; }
  /// A word of a command, with the paths by which a run finds the view's files.
  [[nodiscard]] std::string mapped(const std::string &word) const;
  /// Why the view has no mounts.
  [[nodiscard]] const std::string &obstacle() const { return obstacle_; }

private:
  explicit PrivateView(ViewRequest request) : request_(std::move(request)) {}
  void settleIn(const fs::path &folder);
  bool canMountIn(const fs::path &folder);

  ViewRequest request_;
  std::optional<ScratchFolder> scratch_;
  fs::path folder_;
  Mirror mirror_;
  Redirection redirection_;
  /// The entries that all runs have, and those of the present run.
  Layout base_;
  Layout layout_;
  bool copiesAll_ = false;
  std::string obstacle_;
};

} // namespace looptune
