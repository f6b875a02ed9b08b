#include "client/cli/compilation.h"

#include "client/cc/arguments.h"
#include "client/cli/exit.h"
#include "client/cli/files.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

namespace looptune {
namespace {

namespace fs = std::filesystem;

constexpr const char *databaseName = "compile_commands.json";

bool sameFile(const fs::path &one, const fs::path &other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

/// Drops the input, what would write files, and what would hide the true paths in debug information.
Words keepCodeFlags(const Words &words, const fs::path &directory, const fs::path &file) {
  Words kept;
  for (const Argument &argument : parseArguments(words, 0)) {
    using namespace option;
    const std::string value = argument.value();
    const bool writesFiles =
        argument.is({OPT_o, OPT_M_Group, OPT__serialize_diags, OPT_gsplit_dwarf, OPT_gsplit_dwarf_EQ,
                     OPT_save_temps_EQ, OPT_ftime_trace, OPT_ftime_trace_EQ, OPT_fsave_optimization_record,
                     OPT_fsave_optimization_record_EQ, OPT_fstack_usage, OPT_fmodule_output,
                     OPT_fmodule_output_EQ}) ||
        (argument.is({OPT_Wp_COMMA}) && value.starts_with("-M"));
    // flang reads modules where it writes them, and is given another place to write.
    if (isFortran(file) && argument.is({OPT_module_dir}))
      kept.push_back("-I" + value);
    else if (!writesFiles &&
             !argument.is({OPT_c, OPT_S, OPT_E, OPT__DASH_DASH, OPT_emit_llvm, OPT_fsyntax_only,
                           OPT_ffile_prefix_map_EQ, OPT_fdebug_prefix_map_EQ, OPT_fdebug_compilation_dir_EQ,
                           OPT_ffile_compilation_dir_EQ}) &&
             !(argument.is({OPT_INPUT}) && sameFile(directory / value, file)))
      std::copy_n(&words[argument.at], argument.count, std::back_inserter(kept));
  }
  return kept;
}

/// How well hints can do under these flags.
int rankOf(const Words &flags) {
  std::string level = "-O0";
  for (const std::string &flag : flags)
    if (flag.starts_with("-O"))
      level = flag;
  return isAny(level, {"-O2", "-O3", "-Ofast"}) ? 2 : static_cast<int>(level != "-O0");
}

} // namespace

bool startsWithAny(std::string_view word, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return word.starts_with(prefix); });
}

bool isAny(const std::string &word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

const char *defaultCompiler(const fs::path &source) {
  return isFortran(source) ? "flang-22" : "clang-22";
}

bool isFortran(const fs::path &file) {
  std::string extension = file.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return isAny(extension, {".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08"});
}

bool isIr(const fs::path &file) {
  return file.extension() == ".ll" || file.extension() == ".bc";
}

Words splitCommand(std::string_view command) {
  Words words;
  bool inWord = false;
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    char letter = command[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter))) {
      inWord = false;
      continue;
    }
    if (!std::exchange(inWord, true))
      words.emplace_back();
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
      continue;
    }
    if (letter == '\\' && quote != '\'' && at + 1 < command.size() &&
        (quote == 0 || std::string_view("\"\\$`").find(command[at + 1]) != std::string_view::npos))
      letter = command[++at];
    words.back() += letter;
  }
  return words;
}

Compilation::Compilation(const fs::path &source, const Choices &choices)
    : file(fs::absolute(source)), directory(fs::current_path()), compiler(defaultCompiler(source)),
      origin("default") {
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
        if (std::error_code ignored; fs::is_regular_file(database, ignored) && readDatabase(database))
          break;
    }
  }

  const auto has = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(flags, [&](const std::string &flag) { return startsWithAny(flag, prefixes); });
  };
  // `-- -std=c++20` is meant as an addition. A build that does not optimise is not to be tuned as if it did.
  if ((choices.flags || origin == "default") && !has({"-O", "@"})) {
    if (!has({"-march=", "-mcpu=", "--target", "-target"}))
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

Compilation::Compilation(const fs::path &source, const Words &command, fs::path directory)
    : file(directory / source), directory(std::move(directory)), compiler(command.at(0)),
      flags(keepCodeFlags({command.begin() + 1, command.end()}, this->directory, file)),
      origin("your build") {}

bool Compilation::readDatabase(const fs::path &database) try {
  const auto entries = nlohmann::json::parse(readFile(database)).get<std::vector<nlohmann::json>>();
  // A build with several configurations lists a file once for each.
  int best = -1;
  for (const nlohmann::json &entry : entries) {
    const fs::path folder = database.parent_path() / entry.at("directory").get<std::string>();
    if (!sameFile(folder / entry.at("file").get<std::string>(), file))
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

Words Compilation::command(const Words &more, const fs::path &source) const {
  Words words{compiler};
  // Clang would precompile a header, and not compile it.
  if (source.extension() == ".h")
    words.insert(words.end(), {"-x", std::ranges::any_of(flags,
                                                         [](const std::string &flag) {
                                                           return flag.starts_with("-std=") &&
                                                                  flag.find("++") != std::string::npos;
                                                         })
                                         ? "c++"
                                         : "c"});
  else if (isAny(source.extension(), {".hpp", ".hh", ".hxx"}))
    words.insert(words.end(), {"-x", "c++"});
  words.insert(words.end(), flags.begin(), flags.end());
  words.emplace_back("-Qunused-arguments");
  words.insert(words.end(), more.begin(), more.end());
  words.push_back(source);
  return words;
}

} // namespace looptune
