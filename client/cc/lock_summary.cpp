#include "client/cc/lock_summary.h"

#include "client/cc/in_build.h"
#include "client/toolchain/compiler_command.h"
#include "passes/formats/lock.h"

#include <llvm/ADT/StringExtras.h>

#include <set>
#include <span>

namespace looptune {

std::string handOverDigest(const std::string &file, const std::string &identity) {
  return "+" + nameFor(file + "\n" + identity);
}

LockSummary summarizeLock(const fs::path &file, const fs::path &state) {
  const std::string text = readFile(file);
  const fs::path kept = state / ("lock-" + nameFor(file.native()));
  Words words;
  std::error_code ignored;
  attempt([&] { words = splitCommand(readFile(kept)); });
  if (const std::string digest = nameFor(
          std::to_string(fs::last_write_time(pluginFile(), ignored).time_since_epoch().count()) + text);
      words.size() < 2 || words[0] != digest) {
    Lock lock = parseLock(text, file);
    std::set<std::string> versions;
    for (LockEntry &entry : lock) {
      versions.insert(entry.llvm);
      for (const std::string &handed : entry.handedOver)
        versions.insert(
            {handOverDigest(handed, entry.replacedCompiler()), handOverDigest("", entry.replacedCompiler())});
      if (entry.isForRust())
        versions.insert(handOverDigest("", "rustc"));
      entry.place = entry.measuredOn = "";
      entry.speedup = entry.isExemption() ? 1 : 2;
      entry.tolerance = 0;
      entry.tripCounts.clear();
    }
    std::string plugin;
    attempt([&] { plugin = nameFor(readFile(pluginFile())); });
    words = {digest, nameFor(plugin + formatLock(std::move(lock)))};
    words.insert(words.end(), versions.begin(), versions.end());
    attempt([&] { writeAtomically(kept, llvm::join(words, " ")); });
  }
  LockSummary summary{words[1]};
  for (const std::string &word : std::span(words).subspan(2))
    (word.starts_with('+') ? summary.handedOver : summary.versions).push_back(word);
  return summary;
}

} // namespace looptune
