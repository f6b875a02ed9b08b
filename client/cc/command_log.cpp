#include "client/cc/command_log.h"

#include "support/paths.h"

#include <algorithm>
#include <map>

namespace looptune {
namespace {

constexpr const char *commandsName = "commands";
constexpr std::string_view stateLead = "state=";

} // namespace

void createState(const fs::path &state) {
  if (fs::exists(state / commandsName))
    return;
  if (fs::create_directories(state) || state.filename() == stateName) {
    fs::permissions(state, fs::perms::owner_all);
    if (!fs::exists(state / ".gitignore"))
      writeAtomically(state / ".gitignore", "*\n");
  }
  fs::create_directory(state / commandsName);
  fs::permissions(state / commandsName, fs::perms::owner_all);
}

// A note holds the state folder's path, the working directory and then the command's words, each ended by a
// null byte.
void noteCommand(const fs::path &state, const CompilerCommand &command) {
  std::string note =
      std::string(stateLead) + resolved(state).string() + '\0' + command.directory.string() + '\0';
  for (const std::string &word : command.words)
    note.append(word).push_back('\0');
  writeAtomically(state / commandsName /
                      nameFor(command.output(command.sources.empty() ? 0 : command.sources[0]).native()),
                  note);
}

std::vector<fs::path> findStates(const fs::path &folder) {
  std::vector<fs::path> states;
  std::error_code ignored;
  for (std::vector<fs::path> level{folder}; !level.empty();) {
    std::ranges::sort(level);
    for (const fs::path &each : std::exchange(level, {}))
      for (const fs::directory_entry &entry : fs::directory_iterator(each, ignored)) {
        if (entry.is_symlink(ignored) || !entry.is_directory(ignored) || entry.path().filename() == ".git")
          continue;
        (entry.path().filename() == stateName ? states : level).push_back(entry);
      }
  }
  return states;
}

std::optional<fs::path> stateAround(fs::path path) {
  for (; path.has_relative_path(); path = path.parent_path())
    if (path.filename() == stateName)
      return path;
  return std::nullopt;
}

std::vector<CompilerCommand> notedCommands(const std::vector<fs::path> &states) {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> notes;
  std::error_code ignored;
  for (const fs::path &state : states)
    for (const fs::directory_entry &entry : fs::directory_iterator(state / commandsName, ignored))
      if (!entry.path().has_extension())
        notes.emplace(entry.last_write_time(ignored), entry);

  std::vector<CompilerCommand> commands;
  for (const auto &[time, file] : notes) {
    const std::string note = readFile(file);
    Words words;
    for (std::size_t at = 0, end = 0; (end = note.find('\0', at)) != std::string::npos; at = end + 1)
      words.push_back(note.substr(at, end - at));
    const fs::path state = resolved(file.parent_path().parent_path());
    // A note that does not say where its state was is trusted only for this checkout.
    fs::path was = state;
    if (!words.empty() && words[0].starts_with(stateLead)) {
      was = words[0].substr(stateLead.size());
      words.erase(words.begin());
    } else if (words.empty() || !isWithin(words[0], state.parent_path())) {
      continue;
    }
    std::ranges::transform(words, words.begin(), Relocation::between(was, state));
    if (words.size() > 2)
      commands.push_back(CompilerCommand::parse({words.begin() + 1, words.end()}, words[0]));
  }
  return commands;
}

} // namespace looptune
