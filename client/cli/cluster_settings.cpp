#include "client/cli/commands.h"
#include "client/cluster/sbatch_settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <toml++/toml.h>

namespace looptune {
namespace {

fs::path nearestSettings() {
  for (fs::path folder = fs::current_path();; folder = folder.parent_path())
    if (isRegularFile(folder / "LoopTune.toml") || !folder.has_relative_path())
      return folder / "LoopTune.toml";
}

[[noreturn]] void failAt(const fs::path &file, const toml::source_region &place, std::string_view problem) {
  throw CommandError(shortPath(file) + ":" + std::to_string(place.begin.line) + ": " + std::string(problem));
}

/// One string counts as a list of it.
Words wordsOf(const toml::node &value, const std::string &key, const fs::path &file) {
  if (const auto *text = value.as_string())
    return {text->get()};
  if (!value.is_array())
    failAt(file, value.source(), "`" + key + "` must be a list of strings");
  Words words;
  for (const toml::node &each : *value.as_array())
    std::ranges::copy(wordsOf(each, key, file), std::back_inserter(words));
  return words;
}

toml::table parse(const fs::path &file) try {
  return toml::parse(readFile(file));
} catch (const toml::parse_error &error) {
  failAt(file, error.source(), error.description());
}

void addSettings(const fs::path &file, Invocation &invocation) {
  const toml::table all = parse(file);
  const toml::node *section = all.get("slurm");
  if (!section)
    return;
  if (!section->is_table())
    failAt(file, section->source(), "`slurm` must be a table, as in [slurm]");
  const bool keepsPartitions = !invocation.partitions.empty();
  for (const auto &[key, value] : *section->as_table()) {
    const std::string name(key.str());
    if (!isAny(name, {"partitions", "options"}))
      failAt(file, key.source(), "[slurm] has `partitions` and `options`, and no `" + name + "`");
    // The command line's options come last, and so win.
    const Words words = wordsOf(value, name, file);
    if (name == "options")
      invocation.slurmOptions.insert(invocation.slurmOptions.begin(), words.begin(), words.end());
    else if (!keepsPartitions)
      invocation.partitions = words;
  }
  invocation.slurm = true;
}

} // namespace

Invocation withClusterSettings(Invocation invocation) {
  if (invocation.noSlurm || !invocation.onNode.empty()) {
    invocation.slurm = false;
    return invocation;
  }
  const bool namesPartitions = !invocation.partitions.empty();
  if (const fs::path file = nearestSettings(); isRegularFile(file))
    addSettings(file, invocation);
  if (!invocation.slurm && !(invocation.partitions.empty() && invocation.slurmOptions.empty()))
    throw CommandError("--partition and --slurm-option go with --slurm", ExitStatus::Usage);
  if (!invocation.slurm)
    return invocation;
  slurm::checkSettings(invocation.slurmOptions);
  // As in sbatch, a variable yields to the command line and overrides a file.
  if (const char *named = std::getenv("SBATCH_PARTITION"); named && *named && !namesPartitions)
    invocation.partitions = {named};
  Words names;
  for (const std::string &list : invocation.partitions)
    for (const absl::string_view name : absl::StrSplit(list, ',', absl::SkipWhitespace()))
      names.emplace_back(absl::StripAsciiWhitespace(name));
  invocation.partitions = names;
  return invocation;
}

} // namespace looptune
