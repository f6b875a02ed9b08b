#include "client/toolchain/compilation.h"

#include "client/toolchain/flags.h"
#include "client/toolchain/rustc_flags.h"
#include "passes/formats/lock.h"
#include "support/command_error.h"
#include "support/llvm_release.h"

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace looptune {
namespace {

constexpr const char *databaseName = "compile_commands.json";

/// Drops the input, what would write files, and what would hide the true paths in debug information.
Words keepCodeFlags(const Words &words, const fs::path &directory, const fs::path &file) {
  Words kept;
  for (const Argument &argument : parseArguments(words, 0)) {
    // flang reads modules where it writes them, and is given another place to write.
    if (isFortran(file) && argument.is({option::OPT_module_dir}))
      kept.push_back("-I" + argument.value());
    else if (!argument.has(WritesFile | ChoosesOutput | HidesPaths) &&
             !argument.is({option::OPT__DASH_DASH}) &&
             !(argument.is({option::OPT_INPUT}) && isSameFile(directory / argument.value(), file)))
      std::copy_n(&words[argument.at], argument.count, std::back_inserter(kept));
  }
  return kept;
}

/// Ranks flags by how much hints can gain under them: 2 for -O2 or -O3, 0 for -O0, and 1 otherwise.
int rankOf(const Words &flags) {
  const std::string level = levelOf(lastOf(flags, {option::OPT_O_Group}));
  return isAny(level, {"2", "3"}) ? 2 : static_cast<int>(level != "0");
}

} // namespace

const char *defaultCompiler(const fs::path &source) {
  return isFortran(source) ? release::flang : release::clang;
}

bool isFortran(const fs::path &file) {
  std::string extension = file.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return isAny(extension, {".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08"});
}

bool isRust(const fs::path &file) {
  return file.extension() == ".rs";
}

bool isDependency(const Compilation &compilation) {
  return !rustcValue(compilation.crateFlags, "--cap-lints").empty();
}

std::string nameInLock(const Compilation &compilation, const fs::path &root) {
  return isDependency(compilation)
             ? std::string(cratePrefix) + rustcValue(compilation.crateFlags, "--crate-name")
             : pathInLock(compilation.file, root);
}

bool isIr(const fs::path &file) {
  return file.extension() == ".ll" || file.extension() == ".bc";
}

Compilation Compilation::find(const fs::path &source, const Choices &choices) {
  if (isRust(source))
    return crateOfFile(fs::absolute(source), choices);
  Compilation compilation{fs::absolute(source), fs::current_path(), defaultCompiler(source), {}, "default"};
  compilation.choose(choices);
  return compilation;
}

void Compilation::choose(const Choices &choices) {
  if (choices.flags) {
    flags = keepCodeFlags(*choices.flags, directory, file);
    origin = "command line";
  } else if (!choices.database.empty()) {
    const fs::path database =
        fs::is_directory(choices.database) ? choices.database / databaseName : choices.database;
    if (!readDatabase(fs::absolute(database)))
      throw CommandError(shortPath(database) + " has no entry for " + shortPath(file) +
                         "; give the flags after --");
  } else {
    for (fs::path folder = file.lexically_normal(); origin == "default" && folder != folder.root_path();) {
      folder = folder.parent_path();
      for (const fs::path &database : {folder / databaseName, folder / "build" / databaseName})
        if (isRegularFile(database) && readDatabase(database))
          break;
    }
  }

  const std::vector<Argument> arguments = parseArguments(flags, 0);
  const auto mayOptimize = [](const Argument &each) {
    return each.is({option::OPT_O_Group}) || (each.is({option::OPT_INPUT}) && each.value().starts_with('@'));
  };
  // `-- -std=c++20` is meant as an addition. A build that does not optimise is not to be tuned as if it did.
  if ((choices.flags || origin == "default") && std::ranges::none_of(arguments, mayOptimize)) {
    if (std::ranges::none_of(arguments, [](const Argument &each) { return each.has(NamesCpu); }))
      flags.insert(flags.begin(), choices.cpuFlags.begin(), choices.cpuFlags.end());
    flags.insert(flags.begin(), "-O3");
    if (choices.flags && !choices.flags->empty())
      notes.emplace_back("the flags after -- have no -O, so they were added to the default ones");
  }
  // LOOPTUNE_CLANG is not meant for Fortran.
  if (!choices.compiler.empty() &&
      (!isFortran(file) || fs::path(choices.compiler).filename().native().find("clang") == std::string::npos))
    compiler = choices.compiler.find('/') == std::string::npos ? choices.compiler
                                                               : fs::absolute(choices.compiler).string();
}

Compilation Compilation::of(const fs::path &source, const Words &command, const fs::path &directory) {
  return {directory / source, directory, command.at(0),
          keepCodeFlags({command.begin() + 1, command.end()}, directory, directory / source), "your build"};
}

bool Compilation::readDatabase(const fs::path &database) try {
  const auto entries = nlohmann::json::parse(readFile(database)).get<std::vector<nlohmann::json>>();
  // A build with several configurations lists a file once for each.
  int best = -1;
  for (const nlohmann::json &entry : entries) {
    const fs::path folder = database.parent_path() / entry.at("directory").get<std::string>();
    if (!isSameFile(folder / entry.at("file").get<std::string>(), file))
      continue;
    Words words = entry.contains("arguments") ? entry["arguments"].get<Words>()
                                              : splitCommand(entry.at("command").get<std::string>());
    // Meson lists launchers too, looptune's own among them.
    if (words.size() > 1 && fs::path(words[0]).filename() == "looptune" && words[1] == "cc")
      words.erase(words.begin(), words.begin() + 2);
    while (!words.empty() && words[0].starts_with("--"))
      words.erase(words.begin());
    words.erase(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(findCompiler(words)));
    if (words.empty())
      throw CommandError(shortPath(database) + " has an empty command for " + shortPath(file));
    if (rankOf(words) <= best)
      continue;
    best = rankOf(words);
    compiler = words[0];
    directory = folder;
    flags = keepCodeFlags({words.begin() + 1, words.end()}, folder, file);
    origin = database;
  }
  return best >= 0;
} catch (const nlohmann::json::exception &error) {
  throw CommandError(shortPath(database) + " is not a compilation database: " + error.what());
}

bool Compilation::isNative() const {
  return lastOf(flags, {option::OPT_march_EQ}).value() == "native" ||
         rustcValue(flags, "-Ctarget-cpu") == "native";
}

std::string Compilation::level() const {
  if (isRustc(compiler))
    return "-O" + (rustcValue(flags, "-Copt-level").empty() ? "0" : rustcValue(flags, "-Copt-level"));
  return "-O" + levelOf(lastOf(flags, {option::OPT_O_Group}));
}

Words wordsOfMakeRule(const std::string &rule) {
  return splitCommand(absl::StrReplaceAll(rule, {{"\\\n", " "}, {"$$", "$"}, {"'", "\\'"}, {"\"", "\\\""}}));
}

void Compilation::aimAt(const std::string &cpu, const Words &features) {
  // They go first, so that the build's own flags for features still count. flang has no such flags.
  if (isNative() && !isFortran(file) && !isRust(file))
    flags.insert(flags.begin(), features.begin(), features.end());
  for (const std::string option : {"-march=", "-mtune=", "-Ctarget-cpu="})
    std::ranges::replace(flags, option + "native", option + cpu);
}

Words Compilation::command(const Words &more, const fs::path &source) const {
  Words words{compiler};
  // Clang would precompile a header, and not compile it.
  if (source.extension() == ".h")
    words.insert(
        words.end(),
        {"-x", lastOf(flags, {option::OPT_std_EQ}).value().find("++") != std::string::npos ? "c++" : "c"});
  else if (isAny(source.extension(), {".hpp", ".hh", ".hxx"}))
    words.insert(words.end(), {"-x", "c++"});
  words.insert(words.end(), flags.begin(), flags.end());
  words.emplace_back("-Qunused-arguments");
  words.insert(words.end(), more.begin(), more.end());
  words.push_back(source);
  return words;
}

} // namespace looptune
