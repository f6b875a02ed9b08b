#include "client/toolchain/rustc_flags.h"

#include "support/llvm_release.h"
#include "support/target/target.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace looptune {
namespace {

using llvm::StringRef;

Words withResponseFiles(const Words &typed, const fs::path &directory) {
  Words words;
  for (const std::string &word : typed) {
    if (!word.starts_with('@') || !isRegularFile(directory / word.substr(1))) {
      words.push_back(word);
      continue;
    }
    const std::string text = readFile(directory / word.substr(1));
    for (StringRef rest = text; !rest.empty(); rest = rest.split('\n').second)
      words.push_back(rest.split('\n').first.rtrim('\r').str());
  }
  return words;
}

bool takesValue(const std::string &word) {
  return word.starts_with("--") ? word.find('=') == std::string::npos &&
                                      !isAny(word, {"--test", "--verbose", "--version", "--help"})
                                : isAny(word, {"-C", "-L", "-l", "-o", "-A", "-W", "-D", "-F", "-Z"});
}

/// rustc has several spellings for some options.
std::string usualSpelling(std::string word) {
  if (word == "-O" || word == "-g")
    return word == "-O" ? "-Copt-level=3" : "-Cdebuginfo=2";
  if (StringRef rest = word; rest.consume_front("--codegen="))
    word = "-C" + rest.str();
  if (word.starts_with("-C"))
    std::replace(word.begin(), std::ranges::find(word, '='), '_', '-');
  return word;
}

std::string nameOf(const std::string &option) {
  return option.substr(0, option.starts_with("--") || option.starts_with("-C") || option.starts_with("-Z")
                              ? option.find('=')
                              : 2);
}

/// These only choose what is written, and where.
bool choosesOutput(const std::string &option) {
  return isAny(nameOf(option), {"--emit", "-o", "--out-dir", "--error-format", "--json", "--color",
                                "--diagnostic-width", "--print", "-Clinker", "-Csave-temps"});
}

/// These say what the crate is and what it is linked with, and not how its loops are compiled.
bool describesCrate(const std::string &option) {
  const std::string name = nameOf(option);
  return name.starts_with("-C")
             ? isAny(name, {"-Cmetadata", "-Cextra-filename", "-Cincremental", "-Cembed-bitcode", "-Cstrip",
                            "-Clink-arg", "-Clink-args", "-Clinker-flavor", "-Clink-self-contained",
                            "-Clinker-features", "-Cprefer-dynamic", "-Crpath", "-Crelro-level",
                            "-Cdefault-linker-libraries", "-Cremark"})
             : !name.starts_with("-Z") &&
                   !isAny(name, {"--cfg", "--crate-type", "--edition", "--target", "--test"});
}

/// Whether the option shows in the bitcode, or translateCrate has clang's flag for it.
bool isUnderstood(const std::string &option) {
  const std::string name = nameOf(option);
  return isAny(option, {"-Crelocation-model=pic", "-Crelocation-model=pie", "-Csplit-debuginfo=off"}) ||
         isAny(name, {"--cfg",
                      "--target",
                      "--crate-type",
                      "--edition",
                      "--test",
                      "-Copt-level",
                      "-Ctarget-cpu",
                      "-Ctarget-feature",
                      "-Ccodegen-units",
                      "-Clto",
                      "-Cpanic",
                      "-Cdebuginfo",
                      "-Cdebug-assertions",
                      "-Coverflow-checks",
                      "-Cforce-frame-pointers",
                      "-Cforce-unwind-tables",
                      "-Cno-redzone",
                      "-Csymbol-mangling-version",
                      "-Ccollapse-macro-debuginfo",
                      "-Cdwarf-version",
                      "-Cno-vectorize-loops",
                      "-Cno-vectorize-slp"});
}

} // namespace

bool isRustc(const fs::path &program) {
  return program.filename().native().find("rustc") != std::string::npos && !isRust(program);
}

bool isForThisMachine(const Compilation &crate) {
  const std::string target = rustcValue(crate.flags, "--target");
  return target.empty() || (target.starts_with(hostTarget.architecture) && target.ends_with("-linux-gnu"));
}

Words spellRustcArguments(const Words &typed, const fs::path &directory) {
  Words spelled;
  const Words words = withResponseFiles(typed, directory);
  for (std::size_t at = 0; at < words.size(); ++at) {
    std::string word = words[at];
    if (takesValue(word) && at + 1 < words.size())
      word += (word.starts_with("--") ? "=" : "") + words[++at];
    spelled.push_back(usualSpelling(std::move(word)));
  }
  return spelled;
}

Words rustcValues(const Words &words, std::string_view option) {
  Words values;
  for (const std::string &word : words)
    if (word.starts_with('-') && nameOf(word) == option)
      values.push_back(word == option ? "yes" : word.substr(option.size() + (option.size() > 2 ? 1 : 0)));
  return values;
}

std::string rustcValue(const Words &words, std::string_view option) {
  const Words values = rustcValues(words, option);
  return values.empty() ? "" : values.back();
}

bool isSwitchedOn(const Words &words, std::string_view option) {
  return !isAny(rustcValue(words, option), {"", "0", "n", "no", "off", "false", "none"});
}

Compilation crateOf(const Words &command, const fs::path &directory) {
  Compilation crate{.directory = directory, .compiler = command.at(0), .origin = "your build"};
  for (const std::string &word : llvm::drop_begin(command))
    if (word.starts_with(variableOption))
      crate.environment.push_back(word.substr(variableOption.size()));
    else if (!word.starts_with('-'))
      crate.file = directory / crate.crateFlags.emplace_back(word);
    else if (!choosesOutput(word))
      (describesCrate(word) ? crate.crateFlags : crate.flags).push_back(word);
  return crate;
}

Compilation crateOfFile(const fs::path &file, const Compilation::Choices &choices) {
  Words command = spellRustcArguments(choices.flags.value_or(Words()), fs::current_path());
  const auto unlessGiven = [&](const std::string &option, const std::string &value) {
    if (rustcValue(command, option).empty())
      command.insert(command.begin(), option + "=" + value);
  };
  const bool optimises = !rustcValue(command, "-Copt-level").empty();
  if (!optimises) {
    unlessGiven("--edition", "2021");
    unlessGiven("-Ctarget-cpu", "native");
    unlessGiven("-Copt-level", "3");
  }
  std::string name = file.stem();
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  unlessGiven("--crate-name", name);
  unlessGiven("--crate-type", StringRef(readFile(file)).contains("fn main(") ? "bin" : "lib");
  command.insert(command.begin(), {isRustc(choices.compiler) ? choices.compiler : "rustc", file});
  Compilation crate = crateOf(command, fs::current_path());
  crate.origin = choices.flags ? "command line" : "default";
  if (!optimises && choices.flags && !choices.flags->empty())
    crate.notes.emplace_back("the flags after -- have no -O, so they were added to the default ones");
  return crate;
}

std::string identifyRustc(const fs::path &compiler) {
  const std::string text = runProcess({{compiler, "-vV"}}).output;
  const auto field = [&](StringRef name) { return StringRef(text).split(name).second.split('\n').first; };
  const StringRef llvm = field("\nLLVM version: ");
  return "rustc " + field("\nrelease: ").str() +
         (llvm.starts_with(LOOPTUNE_LLVM_SERIES ".") ? "" : " on LLVM " + llvm.str());
}

std::string obstacleInRustc(const std::string &identity) {
  return identity.find(" on LLVM ") == std::string::npos
             ? ""
             : "hints need a rustc on LLVM " LOOPTUNE_LLVM_SERIES ", and this is " + identity;
}

HandOver translateCrate(const Compilation &own, const std::string &identity) {
  HandOver result{obstacleInRustc(identity), own};
  if (const auto unknown = std::ranges::find_if_not(own.flags, isUnderstood); unknown != own.flags.end())
    result.obstacle = "it is compiled with " + *unknown + ", which looptune cannot pass on to LLVM";
  if (!isForThisMachine(own))
    result.obstacle = "it is compiled for another kind of machine";
  const std::string level = own.level();
  const bool forSpeed = isAny(level, {"-O2", "-O3"});
  result.compilation.compiler = receivingCompiler();
  Words &flags = result.compilation.flags = {level, "-fPIC", "-ffunction-sections", "-fdata-sections",
                                             "-Wno-override-module"};
  if (own.isNative())
    flags.emplace_back("-march=native");
  if (!forSpeed || isSwitchedOn(own.flags, "-Cno-vectorize-loops"))
    flags.emplace_back("-fno-vectorize");
  if (level != "-O3" || isSwitchedOn(own.flags, "-Cno-vectorize-slp"))
    flags.emplace_back("-fno-slp-vectorize");
  flags.emplace_back(isAny(level, {"-Os", "-Oz"}) ? "-fno-unroll-loops" : "-funroll-loops");
  return result;
}

Words askForBitcode(Words flags) {
  std::erase_if(flags, [](const std::string &flag) { return nameOf(flag) == "-Cincremental"; });
  // Only under fat LTO is all of a program one module.
  if (isSwitchedOn(flags, "-Clto"))
    flags.emplace_back("-Clto=fat");
  flags.insert(flags.end(), {"-Ccodegen-units=1", "-Cno-prepopulate-passes", "-Clinker-plugin-lto"});
  return flags;
}

} // namespace looptune
