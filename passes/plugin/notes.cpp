#include "passes/plugin/notes.h"

#include <llvm/Support/raw_ostream.h>

#include <algorithm>

namespace looptune {

void Notes::settle() {
  for (const auto &[place, reason] : spared)
    if (own.contains(place) && !reached.contains(place))
      withheld.emplace(place, reason);
}

void Notes::print(const std::string &file) {
  if (withheld.empty())
    return;
  std::string line = "looptune: note: " + (file.empty() ? "" : file + ": ") + "the hint for " +
                     withheld.begin()->first + " is not applied: " + withheld.begin()->second;
  if (withheld.size() > 1)
    line += " (and " + std::to_string(withheld.size() - 1) + " more)";
  std::ranges::replace_if(line, [](unsigned char byte) { return std::iscntrl(byte); }, '?');
  llvm::errs() << line + "; tune again\n";
  withheld.clear();
}

} // namespace looptune
