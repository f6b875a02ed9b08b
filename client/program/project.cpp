#include "client/program/project.h"

#include "client/cli/files.h"
#include "client/program/archive.h"

#include <algorithm>

namespace looptune {
namespace {

namespace fs = std::filesystem;
using Kind = CompilerCommand::Kind;

bool has(const CompilerCommand &command, const char *word) {
  return std::ranges::count(command.words, word) > 0;
}

bool isThere(const fs::path &file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored);
}

Unit unitOf(const CompilerCommand &command, std::size_t source) {
  Words words;
  for (std::size_t at = 0; at < command.words.size(); ++at) {
    const std::string &word = command.words[at];
    const bool isInput =
        std::ranges::count(command.sources, at) + std::ranges::count(command.otherInputs, at) > 0;
    if (word == "-Xlinker" || (isInput && word == "-l"))
      ++at;
    else if (!isInput)
      words.push_back(word);
  }
  return {{command.words[source], words, command.directory}, command.output(source)};
}

class Resolver {
public:
  Resolver(const std::vector<CompilerCommand> &commands, std::vector<Unit> &used)
      : known_(unitsOf(commands)), used_(used) {}

  Binary resolve(const CompilerCommand &link) {
    Binary binary{.link = link};
    for (const std::size_t at : link.sources)
      binary.inputs[at].members.push_back({use(unitOf(link, at))});
    for (const std::size_t at : link.otherInputs) {
      std::error_code ignored;
      const fs::path file = fs::weakly_canonical(link.fileOf(at), ignored);
      if (const auto found = std::ranges::find(known_, file, &Unit::output);
          found != known_.end() && file.extension() != ".so")
        binary.inputs[at].members.push_back({use(*found)});
      else if (file.extension() == ".a" && isThere(file))
        if (Binary::Input input = archiveOf(file); std::ranges::any_of(
                input.members, [](const Binary::Member &each) { return each.unit.has_value(); }))
          binary.inputs[at] = std::move(input);
    }
    return binary;
  }

private:
  std::size_t use(const Unit &unit) {
    const auto [found, isNew] = indices_.try_emplace({unit.output, unit.compilation.file}, used_.size());
    if (isNew)
      used_.push_back(unit);
    return found->second;
  }

  Binary::Input archiveOf(const fs::path &file) {
    Binary::Input input{.archive = file};
    for (ArchiveMember &member : readArchive(file)) {
      // Make deletes an object that it only needed for an archive.
      const auto isMember = [&](const Unit &unit) {
        return unit.output.filename() == member.name &&
               (isThere(unit.output) ? readFile(unit.output) == member.bytes
                                     : unit.compilation.directory == file.parent_path());
      };
      const auto found = std::ranges::find_if(known_, isMember);
      input.members.push_back(found == known_.end() ? Binary::Member{.bytes = std::move(member.bytes)}
                                                    : Binary::Member{use(*found)});
    }
    return input;
  }

  std::vector<Unit> known_;
  std::vector<Unit> &used_;
  std::map<std::pair<fs::path, fs::path>, std::size_t> indices_;
};

} // namespace

Project::Project(const std::vector<CompilerCommand> &commands, const std::set<fs::path> &wanted) {
  std::map<fs::path, const CompilerCommand *> links;
  for (const CompilerCommand &command : commands)
    if (command.kind == Kind::Link &&
        (wanted.contains(command.output()) || (has(command, "-shared") && isThere(command.output()))))
      links.try_emplace(command.output(), &command);
  Resolver resolver(commands, units);
  for (const auto &[output, link] : links)
    if (Binary binary = resolver.resolve(*link); !binary.inputs.empty())
      binaries.push_back(std::move(binary));
  for (const Unit &other : unitsOf(commands))
    if (std::ranges::count(units, other.output, &Unit::output) == 0 && isThere(other.output))
      sharedSources.insert(fs::weakly_canonical(other.compilation.file));
}

std::vector<Unit> unitsOf(const std::vector<CompilerCommand> &commands) {
  std::vector<Unit> units;
  std::map<fs::path, const CompilerCommand *> makers;
  for (const CompilerCommand &command : commands)
    for (const std::size_t source : command.sources)
      if (isThere(command.directory / command.words[source]) && !has(command, "-S") &&
          makers.try_emplace(command.output(source), &command).first->second == &command)
        units.push_back(unitOf(command, source));
  return units;
}

std::set<fs::path> programsOf(const std::vector<CompilerCommand> &commands) {
  std::set<fs::path> programs;
  for (const CompilerCommand &command : commands)
    if (command.kind == Kind::Link && !has(command, "-shared") && !has(command, "-r") &&
        isThere(command.output()))
      programs.insert(command.output());
  return programs;
}

} // namespace looptune
