#pragma once

#include "client/toolchain/compilation.h"
#include "looptune/v1/tuning.pb.h"

#include <map>

namespace looptune {

/// Compiles edited sources with the user's own compiler, and holds what it reports. The real files stay
/// untouched.
class Verification {
public:
  /// `edited` maps absolute paths to new contents.
  static Verification run(const Compilation &compilation, const std::map<std::string, std::string> &edited,
                          bool alsoWithoutRemarks);

  /// An error or a warning that the unedited sources do not give; empty if there is none.
  [[nodiscard]] const std::string &newComplaint() const { return newComplaint_; }
  /// How the compiler's remarks on the loop at this place differ from the verdict; empty if they agree.
  [[nodiscard]] std::string mismatch(const std::filesystem::path &file, unsigned line,
                                     const v1::Verdict &verdict) const;

private:
  void compile(const Compilation &compilation, const std::map<std::string, std::string> &edited,
               bool alsoWithoutRemarks);
  void readRemarks(const std::string &record, const std::filesystem::path &directory);

  bool fortran_ = false;
  std::string newComplaint_;
  /// The fields of each transformation that LLVM reports, by its file and line.
  std::multimap<std::pair<std::filesystem::path, std::string>, std::map<std::string, std::string>> remarks_;
};

} // namespace looptune
