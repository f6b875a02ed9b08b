#pragma once

#include "client/toolchain/driver.h"
#include "looptune/v1/service.pb.h"
#include "passes/formats/edits.h"

#include <map>

namespace looptune {

/// The edits that put an answer's winners into the source, each confirmed with the user's compiler. What
/// became of each winner is added to the answer.
class Patch {
public:
  static Patch plan(const CompiledFile &source, v1::Answer &answer, bool replaceOwn);

  /// Returns false if some file could not be written.
  bool write(v1::Answer &answer) const;
  /// Returns the edits as a patch that `git apply` takes.
  [[nodiscard]] std::string diff() const;

private:
  struct Winner;

  explicit Patch(const CompiledFile &source) : source_(source) {}
  void settle(v1::Answer &answer, bool replaceOwn);

  void locate(std::vector<Winner> &winners, bool replaceOwn);
  void compose(const std::vector<Winner> &winners);
  /// Compiles the edited files. False if that refuses a winner, so the rest must be composed again.
  bool confirm(std::vector<Winner> &winners) const;

  const CompiledFile &source_;
  /// The contents of the files before and after the edits, by path.
  std::map<std::string, std::string> before_;
  std::map<std::string, std::string> after_;
  /// The file of each of the answer's edits.
  std::vector<std::string> files_;
};

/// Plans the edits that put directives on the `do` statement at the wish's line. `text` is the file's text.
edit::Outcome planDirectives(const std::string &text, const edit::Wish &wish, bool replaceOwn);

} // namespace looptune
