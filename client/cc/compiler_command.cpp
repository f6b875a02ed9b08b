#include "client/cc/compiler_command.h"

#include "client/cc/arguments.h"
#include "client/cli/compilation.h"
#include "client/cli/files.h"
#include "proto/installation.h"

#include <algorithm>
#include <sstream>

namespace looptune {
namespace {

namespace fs = std::filesystem;

void expand(const Words &typed, const fs::path &directory, int depth, Words &words) {
  constexpr int deepest = 16;
  std::string value;
  for (const std::string &word : typed) {
    std::error_code ignored;
    if (word.starts_with('@') && depth < deepest && fs::is_regular_file(directory / word.substr(1), ignored))
      expand(splitCommand(readFile(directory / word.substr(1))), directory, depth + 1, words);
    else if (word.starts_with("-Wl,"))
      for (std::istringstream list(word.substr(4)); std::getline(list, value, ',');)
        words.insert(words.end(), {"-Xlinker", value});
    else
      words.push_back(word);
  }
}

/// `language` is what -x gave.
bool isSource(const fs::path &file, const std::string &language) {
  if (language != "none")
    return isAny(language,
                 {"c", "cpp-output", "c++", "c++-cpp-output", "c++-module", "f95", "f95-cpp-input"});
  return isFortran(file) ||
         isAny(file.extension(), {".c", ".i", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CC", ".CPP",
                                  ".CXX", ".ii", ".cppm", ".ccm", ".cxxm", ".c++m"});
}

} // namespace

CompilerCommand::CompilerCommand(const Words &typed, fs::path directory) : directory(std::move(directory)) {
  expand(typed, this->directory, 0, words);
  std::string language = "none";
  bool makesCode = true;
  for (const Argument &argument : parseArguments(words, 1)) {
    using namespace option;
    const std::string value = argument.value();
    if (argument.is({OPT_x})) {
      language = value;
    } else if (argument.is({OPT_o})) {
      named_ = value;
    } else if (argument.is({OPT_c, OPT_S})) {
      kind = Kind::Compile;
    } else if (argument.is({OPT_E, OPT_M, OPT_MM, OPT_fsyntax_only, OPT__version, OPT__HASH_HASH_HASH,
                            OPT__precompile}) ||
               (argument.is({OPT_Xclang}) && value == "-emit-pch")) {
      makesCode = false;
    } else if (argument.is({OPT_l})) {
      otherInputs.push_back(argument.at);
    } else if (argument.is({OPT_INPUT})) {
      (isSource(value, language) ? sources : otherInputs).push_back(argument.at);
      makesCode &= !language.ends_with("-header") && !fs::path(value).extension().native().starts_with(".h");
    } else if (argument.is({OPT_Xlinker}) && !value.starts_with('-') &&
               isAny(fs::path(value).extension(), {".a", ".o"})) {
      otherInputs.push_back(argument.at + argument.count - 1);
    }
  }
  if (!makesCode || (sources.empty() && (kind == Kind::Compile || otherInputs.empty())))
    kind = Kind::Other;
}

fs::path CompilerCommand::output(std::size_t source) const {
  fs::path file = kind == Kind::Link ? "a.out" : fs::path(words[source]).filename().replace_extension(".o");
  if (!named_.empty())
    file = named_;
  std::error_code ignored;
  return fs::weakly_canonical(directory / file, ignored);
}

std::set<fs::path> CompilerCommand::outputs() const {
  std::set<fs::path> files{output(sources.empty() ? 0 : sources[0])};
  for (const std::size_t source : sources)
    files.insert(output(source));
  return files;
}

fs::path CompilerCommand::fileOf(std::size_t input) const {
  const auto valueAt = [&](std::size_t at) {
    return words[at].size() == 2 && at + 1 < words.size() ? words[at + 1] : words[at].substr(2);
  };
  if (!words[input].starts_with("-l"))
    return directory / words[input];
  const std::string name = valueAt(input);
  Words names{name.starts_with(':') ? name.substr(1) : "lib" + name + ".a"};
  if (std::ranges::count(words, "-static") == 0)
    names.insert(names.begin(), "lib" + name + ".so");
  for (std::size_t at = 0; at < words.size(); ++at)
    for (const std::string &each : words[at].starts_with("-L") ? names : Words())
      if (std::error_code ignored; fs::is_regular_file(directory / valueAt(at) / each, ignored))
        return directory / valueAt(at) / each;
  return {};
}

std::string CompilerCommand::lto() const {
  std::string mode;
  for (const std::string &word : words)
    if (word == "-flto" || word == "-fno-lto" || word.starts_with("-flto="))
      mode = word == "-fno-lto" ? "" : (word == "-flto=thin" ? "thin" : "full");
  return mode;
}

bool CompilerCommand::compilesFortran() const {
  return std::ranges::any_of(sources, [&](std::size_t source) { return isFortran(words[source]); });
}

bool CompilerCommand::canLoadPluginAtLink() const {
  bool lld = false;
  for (const std::string &word : words)
    if (startsWithAny(word, {"-fuse-ld=", "--ld-path="}))
      lld = word.ends_with("lld") || word.ends_with("lld-" LOOPTUNE_LLVM_MAJOR);
  return kind == Kind::Link && lld && !lto().empty();
}

fs::path pluginFile() {
  return libraryFile("LoopTunePasses.so");
}

Words pluginFlags(const Words &options, bool fortran) {
  Words direct{"-fpass-plugin=" + pluginFile().string()};
  // flang would load it only after it has read the options.
  if (fortran)
    direct.insert(direct.end(), {"-load", pluginFile()});
  // A bare -mllvm would reach the linker too, under LTO.
  for (const std::string &option : options)
    direct.insert(direct.end(), {"-mllvm", "-looptune-" + option});
  Words flags;
  // sccache caches nothing with a word of its own after -Xclang that it does not know.
  for (const std::string &word : direct)
    std::ranges::copy(fortran ? Words{"-Xflang", word} : Words{"-Xclang=" + word}, std::back_inserter(flags));
  return flags;
}

Words pluginLinkFlags() {
  return {"-Xlinker", "--load-pass-plugin=" + pluginFile().string()};
}

} // namespace looptune
