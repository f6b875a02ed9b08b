#pragma once

#include "client/cli/compilation.h"
#include "looptune/v1/tuning.pb.h"

#include <map>

namespace looptune {

/// What the user's own compiler says of edited sources. They are laid over the real files, which stay
/// untouched.
class Verification {
public:
  /// `edited` maps absolute paths to new contents.
  Verification(const Compilation &compilation, const std::map<std::string, std::string> &edited,
               bool alsoWithoutRemarks);

  /// An error or a warning that the unedited sources do not give; empty if there is none.
  [[nodiscard]] const std::string &newComplaint() const { return newComplaint_; }
  /// How the compiler's remarks on the loop at this place differ from the verdict; empty if they agree.
  [[nodiscard]] std::string mismatch(const std::filesystem::path &file, unsigned line,
                                     const v1::Verdict &verdict) const;

private:
  bool fortran_ = false;
  std::string newComplaint_;
  std::multimap<std::pair<std::filesystem::path, unsigned>, std::string> remarks_;
};

} // namespace looptune
