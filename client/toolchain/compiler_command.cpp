#include "client/toolchain/compiler_command.h"

#include "client/toolchain/flags.h"
#include "client/toolchain/rustc_flags.h"
#include "support/installation.h"
#include "support/llvm_release.h"

#include <algorithm>
#include <sstream>

namespace looptune {
namespace {

void expand(const Words &typed, const fs::path &directory, int depth, Words &words) {
  constexpr int deepest = 16;
  std::string value;
  for (const std::string &word : typed) {
    if (word.starts_with('@') && depth < deepest && isRegularFile(directory / word.substr(1)))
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

CompilerCommand CompilerCommand::parse(const Words &typed, const fs::path &directory) {
  CompilerCommand command;
  command.directory = directory;
  expand(typed, directory, 0, command.words);
  isRustc(command.words.at(0)) ? command.classifyCrate() : command.classify();
  return command;
}

void CompilerCommand::classifyCrate() {
  kind = Kind::Compile;
  named_ = rustcValue(words, "-o");
  for (std::size_t at = 1; at < words.size(); ++at)
    if (!words[at].starts_with('-'))
      sources.push_back(at);
}

void CompilerCommand::classify() {
  std::string language = "none";
  bool makesCode = true;
  for (const Argument &argument : parseArguments(words, 1)) {
    using namespace option;
    const std::string value = argument.value();
    if (argument.is({OPT_x})) {
      language = value;
    } else if (argument.is({OPT_o})) {
      named_ = value;
    } else if (argument.has(SkipsLink)) {
      kind = Kind::Compile;
    } else if (argument.has(MakesNoCode)) {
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
  if (!words[input].starts_with("-l"))
    return directory / words[input];
  const std::string name = parseArguments(words, input).at(0).value();
  Words names{name.starts_with(':') ? name.substr(1) : "lib" + name + ".a"};
  if (!lastOf(words, {option::OPT_static}).is({option::OPT_static}))
    names.insert(names.begin(), "lib" + name + ".so");
  for (const Argument &argument : parseArguments(words, 1)) {
    // The linker takes -L too.
    const bool forwarded = argument.is({option::OPT_Xlinker}) && argument.value().starts_with("-L");
    const fs::path folder = directory / argument.value().substr(forwarded ? 2 : 0);
    for (const std::string &each : forwarded || argument.is({option::OPT_L}) ? names : Words())
      if (isRegularFile(folder / each))
        return folder / each;
  }
  return {};
}

Compilation CompilerCommand::compilationOf(std::size_t source) const {
  if (isRustc(words[0]))
    return crateOf(words, directory);
  Words kept;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const bool isInput = std::ranges::count(sources, at) + std::ranges::count(otherInputs, at) > 0;
    if (words[at] == "-Xlinker" || (isInput && words[at] == "-l"))
      ++at;
    else if (!isInput)
      kept.push_back(words[at]);
  }
  return Compilation::of(words[source], kept, directory);
}

std::string CompilerCommand::lto() const {
  const Argument mode = lastOf(words, {option::OPT_flto_EQ, option::OPT_fno_lto});
  if (!mode.is({option::OPT_flto_EQ}))
    return "";
  return mode.value() == "thin" ? "thin" : "full";
}

bool CompilerCommand::compilesFortran() const {
  return std::ranges::any_of(sources, [&](std::size_t source) { return isFortran(words[source]); });
}

bool CompilerCommand::canLoadPluginAtLink() const {
  const std::string linker = lastOf(words, {option::OPT_fuse_ld_EQ, option::OPT_ld_path_EQ}).value();
  const bool lld = linker.ends_with("lld") || linker.ends_with("lld-" LOOPTUNE_LLVM_MAJOR);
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
