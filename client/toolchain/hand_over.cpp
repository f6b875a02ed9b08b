#include "client/toolchain/hand_over.h"

#include "client/toolchain/flags.h"
#include "client/toolchain/rustc_flags.h"
#include "client/toolchain/symbols.h"
#include "passes/formats/handed_code.h"
#include "support/files.h"
#include "support/llvm_release.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Demangle/Demangle.h>

#include <algorithm>
#include <map>
#include <sstream>

namespace looptune {
namespace {

using namespace option;

int majorOf(const std::string &identity) {
  int major = 0;
  llvm::StringRef(identity).split(' ').second.consumeInteger(10, major);
  return major;
}

bool usesPrecompiledHeader(const Argument &argument, const fs::path &directory) {
  const auto has = [&](const char *suffix) { return fs::exists(directory / (argument.value() + suffix)); };
  return argument.is({OPT_include_pch}) || (argument.is({OPT_include}) && (has(".gch") || has(".pch"))) ||
         (argument.is({OPT_Xclang}) && argument.value() == "-include-pch");
}

/// What the compiler predefines under the build's flags, and where it looks for headers.
struct Defaults {
  std::map<std::string, std::string> macros;
  Words headerFolders;

  [[nodiscard]] bool has(const char *name) const { return macros.contains(name); }
};

Defaults defaultsOf(const Compilation &own, const Words &language) {
  Words command{own.compiler};
  for (const Words &more : {language, own.flags, Words{"-w", "-dM", "-E", "-v", "/dev/null"}})
    command.insert(command.end(), more.begin(), more.end());
  const Process::Result result = runProcess({command, own.directory, {"LC_ALL=C"}});
  Defaults defaults;
  std::istringstream lines(result.output);
  for (std::string line; std::getline(lines, line);) {
    const auto [name, value] = llvm::StringRef(line).split(' ').second.split(' ');
    defaults.macros[name.str()] = value;
  }
  const llvm::StringRef folders =
      llvm::StringRef(result.errors).split("#include <...> search starts here:\n").second;
  lines = std::istringstream(folders.str());
  for (std::string line; std::getline(lines, line) && line.starts_with(' ');)
    defaults.headerFolders.push_back(line.substr(1));
  return defaults;
}

/// As in "-std=gnu++17". A macro has the year and month of the standard, or of a draft of the next.
std::string standardOf(const Defaults &defaults) {
  const bool cxx = defaults.has("__cplusplus");
  const char *macro = cxx ? "__cplusplus" : "__STDC_VERSION__";
  const int year = defaults.has(macro) ? std::stoi(defaults.macros.at(macro).substr(0, 4)) : 1989;
  const std::vector<int> years =
      cxx ? std::vector{1998, 2011, 2014, 2017, 2020, 2023, 2026} : std::vector{1989, 1999, 2011, 2017, 2023};
  const int standard = *std::lower_bound(years.begin(), years.end() - 1, year);
  return std::string(cxx ? "-std=gnu++" : "-std=gnu") + std::to_string(standard).substr(2);
}

/// These go first, so that the build's own flags override them.
Words flagsFor(const Defaults &defaults, const Compilation &own, const std::string &identity) {
  Words flags{standardOf(defaults), defaults.has("__PIE__")   ? "-fPIE"
                                    : defaults.has("__PIC__") ? "-fPIC"
                                                              : "-fno-pic"};
  for (const auto &[macro, flag] :
       {std::pair("__SSP__", "-fstack-protector"), std::pair("__SSP_STRONG__", "-fstack-protector-strong"),
        std::pair("__CET__", "-fcf-protection")})
    if (defaults.has(macro))
      flags.emplace_back(flag);
  if (defaults.has("_FORTIFY_SOURCE"))
    flags.push_back("-D_FORTIFY_SOURCE=" + defaults.macros.at("_FORTIFY_SOURCE"));
  if (defaults.has("__cplusplus") && !defaults.has("__cpp_sized_deallocation"))
    flags.emplace_back("-fno-sized-deallocation");
  // A wrapper such as mpicc adds folders of its own. The compiler's private headers are not for clang, whose
  // <stdatomic.h> would include the next one.
  const std::string privateHeaders =
      runProcess({{own.compiler, "-print-file-name=include"}, own.directory}).output;
  for (const std::string &folder : defaults.headerFolders)
    if (!isSameFile(own.directory / folder, llvm::StringRef(privateHeaders).rtrim().str()))
      flags.insert(flags.end(), {"-idirafter", folder});
  // This brings back an older clang's faults too, so it must never stand for GCC.
  if (!isGcc(identity))
    flags.push_back("-fclang-abi-compat=" +
                    std::to_string(std::min(majorOf(identity), std::stoi(LOOPTUNE_LLVM_MAJOR) - 1)));
  if (const Argument mode = lastOf(own.flags, {OPT_ftrapping_math, OPT_fno_trapping_math});
      mode.is({OPT_ftrapping_math}) ||
      (isGcc(identity) && !mode.is({OPT_fno_trapping_math}) && !defaults.has("__FAST_MATH__")))
    flags.insert(flags.end(),
                 {"-Xclang=-default-function-attr", std::string("-Xclang=") + trappingAttribute});
  constexpr int clangContractsSince = 14;
  if (!isGcc(identity) && majorOf(identity) < clangContractsSince)
    flags.emplace_back("-ffp-contract=off");
  // GCC lets a program replace a shared library's function even for the library's own calls.
  if (isGcc(identity) && defaults.has("__PIC__") && !defaults.has("__PIE__"))
    flags.emplace_back("-fsemantic-interposition");
  if (isGcc(identity)) {
    const std::string library = runProcess({{own.compiler, "-print-libgcc-file-name"}, own.directory}).output;
    flags.push_back("--gcc-install-dir=" + fs::path(library).parent_path().string());
  }
  return flags;
}

/// GCC fuses a product and a sum wherever it can, except in ISO C. Clang's `fast` would do that in other
/// places, and let a hint move them. With `on` it fuses within each expression, whatever the hint.
std::string contractionLikeGcc(const Defaults &defaults, const Compilation &own,
                               const std::string &identity) {
  constexpr int knowsOnSince = 14;
  const std::string asked = lastOf(own.flags, {OPT_ffp_contract}).value();
  const bool isoC =
      defaults.has("__STRICT_ANSI__") && !defaults.has("__cplusplus") && !defaults.has("__FAST_MATH__");
  const bool off =
      asked.empty() ? isoC : asked == "off" || (asked == "on" && majorOf(identity) < knowsOnSince);
  return off                             ? "-ffp-contract=off"
         : defaults.has("__FAST_MATH__") ? "-ffp-contract=fast"
                                         : "-ffp-contract=on";
}

bool isKnownToBeSafe(const Argument &argument) {
  // A file of specs can add any flag, and -Wp can pass on several.
  if (argument.is({OPT_specs_EQ}))
    return argument.has(NotForClang);
  return std::ranges::all_of(argument.values.empty() ? Words{""} : argument.values,
                             [&](const std::string &value) {
                               const Argument single{.id = argument.id, .values = {value}};
                               return single.has(MeansTheSame | NotForClang) && !single.has(KeepsCompiler);
                             });
}

std::string obstacleIn(const Compilation &own, const std::string &identity) {
  if (isFortran(own.file))
    return "flang cannot read the modules of another Fortran compiler, and calls another runtime";
  if (!isGcc(identity) && !identity.starts_with("clang "))
    return "its compiler is neither GCC nor clang";
  if (lastOf(own.flags, {OPT_flto_EQ, OPT_fno_lto}).is({OPT_flto_EQ}))
    return "it is compiled for link-time optimisation, which two compilers cannot share; give it -fno-lto";
  for (const Argument &argument : parseArguments(own.flags, 0)) {
    if (usesPrecompiledHeader(argument, own.directory))
      return "it uses a precompiled header, which only its own compiler can read";
    if (!own.flags[argument.at].empty() && !isKnownToBeSafe(argument))
      return "its flag " + own.flags[argument.at] +
             " is not known to mean the same to clang " LOOPTUNE_LLVM_MAJOR;
  }
  return "";
}

/// The size of each variable, and 0 for each function, that other objects may use and no other may define.
std::map<std::string, std::uint64_t> exportsIn(const std::vector<Symbol> &symbols) {
  std::map<std::string, std::uint64_t> exports;
  for (const Symbol &symbol : symbols)
    if (std::string_view("TDBR").find(symbol.kind) != std::string_view::npos &&
        symbol.name.find('.') == std::string::npos)
      exports[symbol.name] = symbol.kind == 'T' ? 0 : symbol.size;
  return exports;
}

} // namespace

std::string identifyCompiler(const fs::path &compiler) {
  if (isRustc(compiler))
    return identifyRustc(compiler);
  const std::string text = runProcess({{compiler, "--version"}, {}, {"LC_ALL=C"}}).output;
  const auto versionIn = [](llvm::StringRef rest) {
    return rest.substr(0, rest.find_first_not_of("0123456789.")).str();
  };
  if (const auto [before, rest] = llvm::StringRef(text).split(release::versionLead); !rest.empty())
    return (before.ends_with('f') ? "flang " : "clang ") + versionIn(rest);
  if (!llvm::StringRef(text).contains("Free Software Foundation"))
    return compiler.filename();
  return (text.starts_with("GNU Fortran") ? "gfortran " : "gcc ") +
         versionIn(runProcess({{compiler, "-dumpfullversion", "-dumpversion"}}).output);
}

bool takesHints(const std::string &identity) {
  return identity.starts_with("clang " LOOPTUNE_LLVM_SERIES ".") ||
         identity.starts_with("flang " LOOPTUNE_LLVM_SERIES ".");
}

bool isGcc(const std::string &identity) {
  return identity.starts_with("gcc ");
}

std::string receivingCompiler() {
  const char *named = std::getenv("LOOPTUNE_CLANG");
  return named && *named ? named : release::clang;
}

HandOver translate(const Compilation &own, const std::string &identity) {
  if (isRust(own.file))
    return translateCrate(own, identity);
  HandOver result{obstacleIn(own, identity), own};
  if (!result.obstacle.empty())
    return result;
  // g++ takes a .c file for C++.
  const bool isC = isAny(own.file.extension(), {".c", ".i"}) &&
                   !llvm::StringRef(fs::path(own.compiler).filename().native()).contains("++") &&
                   !own.compiler.ends_with("cxx");
  Words flags{"-x", isC ? "c" : "c++"};
  const Defaults defaults = defaultsOf(own, flags);
  std::ranges::copy(flagsFor(defaults, own, identity), std::back_inserter(flags));
  for (const Argument &argument : parseArguments(own.flags, 0))
    if (!argument.has(NotForClang))
      std::copy_n(&own.flags[argument.at], argument.count, std::back_inserter(flags));
  if (isGcc(identity))
    flags.push_back(contractionLikeGcc(defaults, own, identity));
  // The build's own compiler gives the diagnostics. Clang takes some of its warnings for errors.
  // An attribute that it does not know may change what the code means.
  flags.insert(flags.end(), {"-Wno-everything", "-Werror=unknown-attributes"});
  result.compilation.compiler = receivingCompiler();
  result.compilation.flags = std::move(flags);
  return result;
}

std::string firstErrorIn(const std::string &errors) {
  const std::size_t error = errors.find("error:");
  const std::size_t start = error == std::string::npos ? 0 : errors.rfind('\n', error) + 1;
  return errors.substr(start, errors.find('\n', start) - start);
}

std::string describeRejection(const std::string &errors) {
  return "clang " LOOPTUNE_LLVM_MAJOR " rejects it: " + firstErrorIn(errors);
}

std::string obstacleToMixing(const fs::path &handed, const fs::path &own, const std::string &identity) {
  constexpr int int128FixedIn = 18;
  const std::vector<Symbol> symbols = symbolsOf(handed);
  const std::vector<Symbol> theirs = symbolsOf(own);
  const auto needsAtomics = [](const Symbol &each) {
    return each.kind == 'U' && each.name.starts_with("__atomic_");
  };
  if (std::ranges::any_of(symbols, needsAtomics) && std::ranges::none_of(theirs, needsAtomics))
    return "clang " LOOPTUNE_LLVM_MAJOR " calls libatomic for it, which the program may not link";
  for (const Symbol &symbol : symbols) {
    if (isGcc(identity) && symbol.kind == 'U' &&
        (symbol.name.starts_with("__kmpc_") || symbol.name.starts_with("omp_")))
      return "it uses OpenMP, and GCC's runtime is not clang's; build the program with "
             "clang " LOOPTUNE_LLVM_MAJOR;
    if (!isGcc(identity) && majorOf(identity) < int128FixedIn && std::isupper(symbol.kind) &&
        llvm::StringRef(llvm::demangle(symbol.name)).contains("__int128"))
      return "clang " LOOPTUNE_LLVM_MAJOR " passes the __int128 of " + llvm::demangle(symbol.name) +
             " in another way";
  }
  const std::map<std::string, std::uint64_t> ours = exportsIn(symbols);
  for (const auto &[name, size] : exportsIn(theirs)) {
    if (std::ranges::none_of(symbols,
                             [&](const Symbol &each) { return each.name == name && each.kind != 'U'; }))
      return "clang " LOOPTUNE_LLVM_MAJOR " does not define " + llvm::demangle(name) +
             " under the same symbol";
    if (ours.contains(name) && ours.at(name) != size)
      return "the two compilers give " + llvm::demangle(name) + " different sizes";
  }
  return "";
}

} // namespace looptune
