#include "client/program/profile/workload.h"

#include "client/program/view/copies.h"
#include "client/program/view/mounts.h"
#include "support/paths.h"
#include "support/process.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace looptune {
namespace {

std::string nameOf(std::string_view setting) {
  return std::string(setting.substr(0, setting.find('=')));
}

std::string valueOf(const std::string &setting) {
  return setting.substr(setting.find('=') + 1);
}

/// The variables that sbatch(1) and srun(1) set, and those that sites set with them.
bool isAboutJob(const std::string &name) {
  return name.starts_with("SLURM") || name.starts_with("PMI_") || name.starts_with("PMIX_") ||
         isAny(name, {"TMPDIR", "HOSTNAME", "ENVIRONMENT", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                      "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"});
}

std::string jobOf(const Words &environment) {
  const auto found = std::ranges::find(environment, "SLURM_JOB_ID", nameOf);
  return found == environment.end() ? "" : *found;
}

/// The pieces of a word that may be paths. The word may be a whole command for a shell.
Words namesIn(const std::string &word) {
  Words names{word, valueOf(word)};
  for (const std::string &part : splitCommand(word)) {
    names.insert(names.end(), {part, valueOf(part)});
    for (const absl::string_view piece : absl::StrSplit(part, absl::ByAnyChar("=<>|&;:,@()")))
      names.emplace_back(piece);
    // As in -o/data/out.
    if (const std::size_t slash = part.find('/'); part.starts_with('-') && slash != std::string::npos)
      names.push_back(part.substr(slash));
  }
  std::erase(names, "");
  return names;
}

/// The path if it can be changed, or the first part of it that would have to be made.
std::optional<fs::path> changeable(fs::path path) {
  std::error_code ignored;
  while (path.has_relative_path() && !fs::exists(path.parent_path(), ignored))
    path = path.parent_path();
  const bool exists = fs::exists(path, ignored);
  // A word such as /api/v1 is no path, and a program that is run is not changed by that.
  if (!(exists ? path : path.parent_path()).has_relative_path() || isSystemFile(path) ||
      (isRegularFile(path) && access(path.c_str(), X_OK) == 0 && !isScript(path)))
    return std::nullopt;
  const bool mayChange = access(path.c_str(), W_OK) == 0 || access(path.parent_path().c_str(), W_OK) == 0;
  return mayChange ? std::optional(path) : std::nullopt;
}

} // namespace

bool isAboutThreads(std::string_view setting) {
  const std::string name = nameOf(setting);
  return name.starts_with("OMP_") || name.starts_with("GOMP_") || name.starts_with("KMP_") ||
         name.ends_with("_THREADS");
}

Words environmentOf(const WorkloadCommand &command) {
  const Words own = ownEnvironment();
  const std::string recordedJob = jobOf(command.environment);
  if (jobOf(own) == recordedJob)
    return command.environment;
  std::map<std::string, std::string> settings;
  for (const std::string &setting : command.environment)
    if (recordedJob.empty() || !isAboutJob(nameOf(setting)))
      settings[nameOf(setting)] = setting;
  for (const std::string &setting : own)
    if (isAboutJob(nameOf(setting)))
      settings[nameOf(setting)] = setting;
  Words environment;
  for (auto &[name, setting] : settings)
    environment.push_back(std::move(setting));
  return environment;
}

std::set<fs::path> filesNamedBy(const WorkloadCommand &command) {
  std::set<fs::path> files;
  const auto add = [&](const std::string &name, bool mayBeFolder) {
    std::error_code ignored;
    if (const auto path = changeable(resolved(fs::path(command.directory) / name));
        path && (mayBeFolder || !fs::is_directory(*path, ignored)))
      files.insert(*path);
  };
  for (const std::string &word : command.words)
    for (const std::string &name : namesIn(word))
      add(name, true);
  add(command.input, false);
  // The folders of an environment are homes and installations, far too large to copy. A list is a search
  // path.
  for (const std::string &setting : environmentOf(command))
    if (const std::string value = valueOf(setting); value.find('/') != std::string::npos &&
                                                    value.find(':') == std::string::npos &&
                                                    !isAboutJob(nameOf(setting)))
      add(value, false);
  return files;
}

std::set<fs::path> foldersInEnvironment(const WorkloadCommand &command) {
  std::set<fs::path> folders;
  for (const std::string &setting : environmentOf(command))
    if (const std::string value = valueOf(setting); value.starts_with('/'))
      folders.insert(resolved(value));
  return folders;
}

bool mayLaunchRanks(const WorkloadCommand &command) {
  const auto mentions = [](const std::string &text) {
    const Words words = absl::StrSplit(text, absl::ByAnyChar(" \t\n/.=;&|()`'\"{}-"));
    return std::ranges::any_of(
        words, [](const std::string &word) { return isAny(word, {"srun", "mpirun", "mpiexec"}); });
  };
  return std::ranges::any_of(command.words, [&](const std::string &word) {
    return mentions(word) || std::ranges::any_of(namesIn(word), [&](const std::string &name) {
             const fs::path file = fs::path(command.directory) / name;
             return isScript(file) && mentions(readFile(file));
           });
  });
}

} // namespace looptune
