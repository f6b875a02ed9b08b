#include "client/cc/depfiles.h"

#include "client/cc/in_build.h"
#include "client/toolchain/flags.h"

#include <algorithm>
#include <fcntl.h>
#include <sys/stat.h>

namespace looptune {
namespace {

std::set<fs::path> depfilesOf(const CompilerCommand &command) {
  std::set<fs::path> files;
  for (const Argument &argument : parseArguments(command.words, 1))
    if (argument.has(WritesDepfile) && argument.values.size() > 1)
      files.insert(command.directory / argument.values[1]);
    else if (argument.has(WritesDepfile)) {
      const std::string named = lastOf(command.words, {option::OPT_MF}).value();
      const fs::path output = lastOf(command.words, {option::OPT_o}).value();
      for (const std::size_t source : command.sources)
        files.insert(command.directory /
                     (!named.empty()
                          ? fs::path(named)
                          : fs::path(output.empty() ? fs::path(command.words[source]).filename() : output)
                                .replace_extension(".d")));
    }
  return files;
}

/// Make, Ninja and CMake each read depfiles in their own way. Other characters have no escape that all know,
/// and make takes a rule with `=` in it for an assignment.
bool isPlainToMake(const fs::path &path) {
  return !path.empty() && std::ranges::all_of(path.native(), [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter >= 0x80 ||
           std::string_view("/._-+,@ ").find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

/// A name for the lock that a depfile can hold; empty if there is none.
fs::path nameOf(const fs::path &lock, const fs::path &source, const fs::path &directory,
                const fs::path &state) {
  const auto spelling = [&](const fs::path &file) {
    // A build that names its sources in full may read its depfiles in another folder.
    if (source.is_absolute() && isPlainToMake(file))
      return file;
    const fs::path relative = fs::proximate(file.parent_path(), directory) / file.filename();
    return isPlainToMake(relative) ? relative.lexically_normal() : isPlainToMake(file) ? file : fs::path();
  };
  if (const fs::path name = spelling(lock); !name.empty())
    return name;
  // Build tools take the age of a symbolic link from the file that it leads to.
  const fs::path link = state / ("link-" + nameFor(lock.native()));
  std::error_code ignored;
  fs::create_symlink(lock, link, ignored);
  return isSameFile(link, lock) ? spelling(link) : fs::path();
}

} // namespace

void addToDepfile(const fs::path &file, const fs::path &lock, const fs::path &source,
                  const fs::path &directory, const fs::path &state) {
  std::string name;
  for (const char letter : nameOf(lock, source, directory, state).string())
    name.append(letter == ' ' ? "\\" : "").push_back(letter);
  if (name.empty()) {
    noteOnce("a depfile cannot name " + lock.string() + ", so rebuild from the start when it changes");
    return;
  }
  std::string rules = readFile(file);
  std::size_t end = rules.find('\n');
  while (end != std::string::npos && end > 0 && rules[end - 1] == '\\')
    end = rules.find('\n', end + 1);
  // The empty rule keeps make from failing if the lock is deleted later.
  if (end != std::string::npos)
    writeFile(file, rules.insert(end, " " + name).append(name).append(":\n"));
}

void addToDepfiles(const CompilerCommand &command, const fs::path &lock, const fs::path &state) {
  for (const fs::path &file : depfilesOf(command))
    if (isRegularFile(file))
      addToDepfile(file, lock, command.words[command.sources.at(0)], command.directory, state);
}

void backdate(const fs::path &file) {
  constexpr std::array<timespec, 2> longAgo{{{2, 0}, {2, 0}}};
  utimensat(AT_FDCWD, file.c_str(), longAgo.data(), 0);
}

std::set<fs::path> targetsOf(const CompilerCommand &command) {
  std::set<fs::path> targets = command.outputs();
  for (const Argument &argument : parseArguments(command.words, 1))
    if (argument.is({option::OPT_MT, option::OPT_MQ}))
      targets.insert(command.directory / argument.value());
  // libtool compiles .libs/x.o, x.o or both, and make knows only x.lo.
  for (fs::path object : command.outputs()) {
    const fs::path folder = object.parent_path();
    targets.insert((folder.filename() == ".libs" ? folder.parent_path() : folder) /
                   object.replace_extension(".lo").filename());
  }
  return targets;
}

} // namespace looptune
