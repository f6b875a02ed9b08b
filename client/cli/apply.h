#pragma once

#include "client/cli/driver.h"
#include "looptune/v1/service.pb.h"

#include <map>

namespace looptune {

/// The edits that put an answer's winners into the source, each confirmed with the user's compiler. What
/// became of each winner is added to the answer.
class Patch {
public:
  Patch(const CompiledFile &source, v1::Answer &answer, bool replaceOwn);

  /// Returns false if some file could not be written.
  bool write(v1::Answer &answer) const;
  /// In the form that `git apply` takes.
  [[nodiscard]] std::string diff() const;

private:
  struct Winner;

  void locate(std::vector<Winner> &winners, bool replaceOwn);
  void compose(const std::vector<Winner> &winners);
  /// Returns false if it refused another winner, so that the rest must be composed again.
  bool confirm(std::vector<Winner> &winners) const;

  const CompiledFile &source_;
  /// By path.
  std::map<std::string, std::string> before_;
  std::map<std::string, std::string> after_;
  /// The file of each of the answer's edits.
  std::vector<std::string> files_;
};

} // namespace looptune
