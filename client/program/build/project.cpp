#include "client/program/build/project.h"

#include "client/toolchain/crate_code.h"
#include "support/command_error.h"
#include "support/installation.h"

#include <algorithm>
#include <sstream>

namespace looptune {
namespace {

using Kind = CompilerCommand::Kind;

bool has(const CompilerCommand &command, const char *word) {
  return std::ranges::count(command.words, word) > 0;
}

Unit unitOf(const CompilerCommand &command, std::size_t source) {
  return {command.compilationOf(source), command.output(source)};
}

struct ArchiveMember {
  /// The file name, without a folder.
  std::string name;
  std::string bytes;
};

/// The objects of an archive, thin or not, in order. None for any other file, such as a linker script.
std::vector<ArchiveMember> readArchive(const std::filesystem::path &file) {
  const std::string bytes = readFile(file);
  if (!bytes.starts_with("!<"))
    return {};
  const auto ask = [&](const char *operation) {
    Process::Result result = runProcess({{llvmTool("llvm-ar"), operation, file}});
    if (result.status != 0)
      throw CommandError(shortPath(file) + " is a damaged archive: " + result.errors);
    return std::move(result.output);
  };
  // Members may share a name, so they are cut from the printout of them all by their listed sizes.
  const std::string all = ask("p");
  std::istringstream names(ask("t"));
  std::istringstream details(ask("tv"));
  std::vector<ArchiveMember> members;
  std::size_t start = 0;
  for (std::string name, line; std::getline(names, name) && std::getline(details, line);) {
    std::size_t size = 0;
    std::string modeAndOwner;
    std::istringstream(line) >> modeAndOwner >> modeAndOwner >> size;
    // A thin archive lists paths, and the sizes that the files once had.
    members.push_back({fs::path(name).filename(),
                       bytes.starts_with("!<thin>") ? readFile(name)
                                                    : all.substr(std::exchange(start, start + size), size)});
  }
  return members;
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
          found != known_.end() && file.extension() == ".rlib")
        binary.inputs[at] = libraryOf(*found);
      else if (found != known_.end() && file.extension() != ".so")
        binary.inputs[at].members.push_back({use(*found)});
      else if (file.extension() == ".a" && isRegularFile(file))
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

  /// A crate's library may also hold objects from other languages.
  Binary::Input libraryOf(const Unit &crate) {
    Binary::Input input{{{use(crate)}}, crate.output};
    for (ArchiveMember &member : readArchive(crate.output))
      if (!isCodeOfCrate(member.name) && !member.name.starts_with("lib.rmeta"))
        input.members.push_back({.bytes = std::move(member.bytes)});
    return input;
  }

  Binary::Input archiveOf(const fs::path &file) {
    Binary::Input input{.archive = file};
    for (ArchiveMember &member : readArchive(file)) {
      // Make deletes an object that it only needed for an archive.
      const auto isMember = [&](const Unit &unit) {
        return unit.output.filename() == member.name &&
               (isRegularFile(unit.output) ? readFile(unit.output) == member.bytes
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

std::set<fs::path> Binary::places() const {
  const fs::path output = link.output();
  std::set<fs::path> found{output};
  std::error_code ignored;
  if (isRegularFile(output) && fs::hard_link_count(output, ignored) > 1)
    for (const fs::path &folder : {output.parent_path(), output.parent_path().parent_path()})
      for (const fs::directory_entry &entry : fs::directory_iterator(folder, ignored))
        if (!entry.is_symlink(ignored) && isSameFile(entry, output))
          found.insert(entry);
  return found;
}

Project Project::of(const std::vector<CompilerCommand> &commands, const std::set<fs::path> &wanted) {
  Project project;
  auto &[units, binaries, sharedSources, hasRanks, onlyListed, takesHints] = project;
  std::map<fs::path, const CompilerCommand *> links;
  for (const CompilerCommand &command : commands)
    if (command.kind == Kind::Link &&
        (wanted.contains(command.output()) || (has(command, "-shared") && isRegularFile(command.output()))))
      links.try_emplace(command.output(), &command);
  Resolver resolver(commands, units);
  for (const auto &[output, link] : links)
    if (Binary binary = resolver.resolve(*link); !binary.inputs.empty())
      binaries.push_back(std::move(binary));
  for (const Unit &other : unitsOf(commands))
    if (std::ranges::count(units, other.output, &Unit::output) == 0 && isRegularFile(other.output))
      sharedSources.insert(fs::weakly_canonical(other.compilation.file));
  return project;
}

std::vector<Unit> unitsOf(const std::vector<CompilerCommand> &commands) {
  std::vector<Unit> units;
  std::map<fs::path, const CompilerCommand *> makers;
  for (const CompilerCommand &command : commands)
    for (const std::size_t source : command.sources)
      if (isRegularFile(command.directory / command.words[source]) && !has(command, "-S") &&
          makers.try_emplace(command.output(source), &command).first->second == &command)
        units.push_back(unitOf(command, source));
  return units;
}

std::set<fs::path> programsOf(const std::vector<CompilerCommand> &commands) {
  std::set<fs::path> programs;
  for (const CompilerCommand &command : commands)
    if (command.kind == Kind::Link && !has(command, "-shared") && !has(command, "-r") &&
        isRegularFile(command.output()))
      programs.insert(command.output());
  return programs;
}

} // namespace looptune
