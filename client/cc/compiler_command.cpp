#include "client/cc/compiler_command.h"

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

bool takesNextWord(const std::string &option) {
  return option.starts_with("-X") || isAny(option, {"-o",         "-x",          "-I",
                                                    "-D",         "-U",          "-L",
                                                    "-l",         "-B",          "-T",
                                                    "-u",         "-e",          "-z",
                                                    "-MF",        "-MT",         "-MQ",
                                                    "-MJ",        "-include",    "-include-pch",
                                                    "-imacros",   "-isystem",    "-iquote",
                                                    "-idirafter", "-isysroot",   "-ivfsoverlay",
                                                    "-mllvm",     "-target",     "--sysroot",
                                                    "--config",   "--param",     "-rpath",
                                                    "-J",         "-module-dir", "--serialize-diagnostics"});
}

} // namespace

CompilerCommand::CompilerCommand(const Words &typed, fs::path directory) : directory(std::move(directory)) {
  expand(typed, this->directory, 0, words);
  std::string language = "none";
  bool makesCode = true;
  for (std::size_t at = 1; at < words.size(); ++at) {
    const std::string &word = words[at];
    const bool paired = takesNextWord(word) && at + 1 < words.size();
    if (word.starts_with("-x"))
      language = paired ? words[at + 1] : word.substr(2);
    else if (word.starts_with("-o") && !word.starts_with("-obj"))
      outputOption = at;
    else if (word == "-c" || word == "-S")
      kind = Kind::Compile;
    else if (isAny(word,
                   {"-E", "-M", "-MM", "-fsyntax-only", "--version", "-###", "--precompile", "-emit-pch"}))
      makesCode = false;
    else if (word.starts_with("-l"))
      otherInputs.push_back(at);
    else if (word == "-" || !word.starts_with('-')) {
      const bool source = language == "none" ? isAny(fs::path(word).extension(),
                                                     {".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C"}) ||
                                                   isFortran(word)
                                             : isAny(language, {"c", "c++", "f95", "f95-cpp-input"});
      (source ? sources : otherInputs).push_back(at);
      makesCode &= !language.ends_with("-header") && !fs::path(word).extension().native().starts_with(".h");
    }
    if (paired && word == "-Xlinker" && !words[at + 1].starts_with('-') &&
        isAny(fs::path(words[at + 1]).extension(), {".a", ".o"}))
      otherInputs.push_back(at + 1);
    if (paired && word == "-Xclang" && words[at + 1] == "-emit-pch")
      makesCode = false;
    at += paired ? 1 : 0;
  }
  if (!makesCode || (sources.empty() && (kind == Kind::Compile || otherInputs.empty())))
    kind = Kind::Other;
}

fs::path CompilerCommand::output(std::size_t source) const {
  fs::path file = kind == Kind::Link ? "a.out" : fs::path(words[source]).filename().replace_extension(".o");
  if (outputOption != 0)
    file = words[outputOption] == "-o" && outputOption + 1 < words.size() ? words[outputOption + 1]
                                                                          : words[outputOption].substr(2);
  std::error_code ignored;
  return fs::weakly_canonical(directory / file, ignored);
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
  const char *direct = fortran ? "-Xflang" : "-Xclang";
  Words flags{direct, "-fpass-plugin=" + pluginFile().string()};
  // flang would load it only after it has read the options.
  if (fortran)
    flags.insert(flags.end(), {direct, "-load", direct, pluginFile()});
  // A bare -mllvm would reach the linker too, under LTO.
  for (const std::string &option : options)
    flags.insert(flags.end(), {direct, "-mllvm", direct, "-looptune-" + option});
  return flags;
}

Words pluginLinkFlags() {
  return {"-Xlinker", "--load-pass-plugin=" + pluginFile().string()};
}

} // namespace looptune
