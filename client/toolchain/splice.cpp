#include "client/toolchain/splice.h"

#include "client/toolchain/compiler_command.h"
#include "client/toolchain/flags.h"
#include "client/toolchain/hand_over.h"
#include "client/toolchain/preprocessed.h"
#include "client/toolchain/symbols.h"
#include "support/installation.h"
#include "support/llvm_release.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/FileUtilities.h>

#include <algorithm>

namespace looptune {
namespace {

void refuseIf(const std::string &obstacle) {
  if (!obstacle.empty())
    throw HandOverRefused(obstacle);
}

/// `failure` is the reason to give, before the tool's own message, if the command fails.
Process::Result run(const Words &command, const fs::path &directory, const std::string &failure,
                    std::string_view input = {}) {
  Process::Result result = runProcess({command, directory, {"CCACHE_DISABLE=1", "LC_ALL=C"}}, input);
  if (result.status != 0)
    throw HandOverRefused(failure + ": " + firstErrorIn(result.errors));
  return result;
}

/// With a trap on, the build's own code runs, so a program traps exactly where it did. Bits 7 to 12 of MXCSR
/// mask the traps, and the red zone is free at a function's entry.
std::string jumpTo(const std::string &symbol) {
  return "\tendbr64\n\tstmxcsr -4(%rsp)\n\tnotl -4(%rsp)\n\ttestl $0x1f80, -4(%rsp)\n\tjz \"" + symbol +
         "\"\n";
}

/// The offset at which a function's code starts, within its unwinding information if it has any.
std::size_t startOf(const std::string &symbol, const std::string &assembly) {
  const std::size_t label = assembly.find("\n" + symbol + ":");
  if (label == std::string::npos)
    throw HandOverRefused("its own compiler makes no function " + llvm::demangle(symbol) + " of that symbol");
  const std::size_t afterLabel = assembly.find('\n', label + 1) + 1;
  for (llvm::StringRef rest = llvm::StringRef(assembly).substr(afterLabel); !rest.empty();) {
    const llvm::StringRef line = rest.split('\n').first.trim();
    rest = rest.split('\n').second;
    if (line == ".cfi_startproc")
      return assembly.size() - rest.size();
    if (!line.starts_with('.') && !line.starts_with('#'))
      break;
  }
  return afterLabel;
}

void addJoints(const HandedCode &code, std::string &assembly) {
  for (const HandedCode::Function &function : code.functions)
    if (function.isEntry)
      assembly.insert(startOf(function.symbol, assembly), jumpTo(function.symbol + entrySuffix));
  for (const HandedCode::Static &each : code.statics) {
    const std::string joint = '"' + each.symbol + staticSuffix + '"';
    for (const char *directive : {"\t.globl ", "\t.hidden "})
      assembly.append(directive).append(joint).append("\n");
    assembly.append("\t.set ").append(joint).append(", \"").append(each.symbol).append("\"\n");
  }
}

std::set<std::string> namesIn(const std::vector<Symbol> &symbols, bool defined) {
  std::set<std::string> names;
  for (const Symbol &symbol : symbols)
    if (symbol.isGlobal() && symbol.isDefined() == defined)
      names.insert(symbol.name.substr(0, symbol.name.find('@')));
  return names;
}

/// Clang's part may need only what the build's own object has or needs, or what is in a library that it
/// needs.
void checkNeeds(const fs::path &handed, const fs::path &own, const Compilation &compilation) {
  const std::vector<Symbol> symbols = symbolsOf(own);
  const std::set<std::string> has = namesIn(symbols, true);
  std::set<std::string> needs = namesIn(symbols, false);
  std::set<std::string> missing = namesIn(symbolsOf(handed), false);
  std::erase_if(missing, [&](const std::string &name) {
    return has.contains(name) || needs.contains(name) || name == "_GLOBAL_OFFSET_TABLE_";
  });
  // Every program links the first three.
  for (const auto &[library, isAlwaysLinked] : {std::pair("libc.so.6", true),
                                                {"libgcc.a", true},
                                                {"libgcc_eh.a", true},
                                                {"libm.so.6", false},
                                                {"libstdc++.so.6", false}}) {
    if (missing.empty())
      return;
    const std::string printed =
        runProcess(
            {{compilation.compiler, std::string("-print-file-name=") + library}, compilation.directory})
            .output;
    const fs::path file = llvm::StringRef(printed).rtrim().str();
    if (!file.is_absolute())
      continue;
    const std::set<std::string> offered = namesIn(symbolsOf(file, file.extension() != ".a"), true);
    const auto isOffered = [&](const std::string &name) { return offered.contains(name); };
    if (std::erase_if(needs, isOffered) > 0 || isAlwaysLinked)
      std::erase_if(missing, isOffered);
  }
  if (!missing.empty())
    throw HandOverRefused("only clang's code needs " + llvm::demangle(*missing.begin()) +
                          ", which the program may not link");
}

bool asksForDebugInformation(const Words &flags) {
  const Argument last = lastOf(flags, {option::OPT_g_Group});
  return last.is({option::OPT_g_Group}) && !last.is({option::OPT_g0, option::OPT_ggdb0});
}

class Splicer {
public:
  Splicer(const Splice &splice, Compilation clang) : splice_(splice), clang_(std::move(clang)) {}

  HandedCode compileWithClang(const fs::path &object, std::string &notes) const {
    // The list must have the true paths, and the object those that the build asks for.
    HandedCode code = compileWithClang(object, {}, notes);
    if (!splice_.pathFlags.empty() && !code.functions.empty())
      compileWithClang(object, splice_.pathFlags, notes);
    return code;
  }

  void compileWithOwn(const HandedCode &code, const fs::path &object) const {
    const bool gcc = isGcc(splice_.identity);
    const fs::path &directory = splice_.own.directory;
    const auto own = [&](const Words &more, const std::string &input, std::string_view text = {}) {
      Words command{splice_.own.compiler};
      for (const Words &words : {splice_.own.flags, splice_.pathFlags, more, Words{"-w", input}})
        command.insert(command.end(), words.begin(), words.end());
      return run(command, directory, "its own compiler cannot share it", text).output;
    };
    Preprocessed text{own({"-E"}, splice_.source), directory};
    const Macros macros = Preprocessed{own({"-E", "-dD"}, splice_.source), directory}.macros();
    const Macros clangs =
        Preprocessed{run(clang_.command({"-E", "-dD"}, splice_.source), directory, rejected).output,
                     directory}
            .macros();
    refuseIf(gcc ? text.obstacleInPragmas() : "");
    refuseIf(text.differenceInSource(code, macros, clangs));
    const bool cxx = macros.contains("__cplusplus");
    refuseIf(text.keepWhole(code, gcc ? Words{"noipa"} : Words{"noinline", "used"}, cxx));
    std::string assembly = own({"-g", "-fno-debug-types-section", "-fno-eliminate-unused-debug-types",
                                gcc ? "-femit-class-debug-always" : "-fstandalone-debug", "-S", "-o", "-",
                                "-x", cxx ? "c++-cpp-output" : "cpp-output"},
                               "-", text.text);
    addJoints(code, assembly);
    own({"-g", "-c", "-o", object, "-x", "assembler"}, "-", assembly);
  }

private:
  static constexpr const char *rejected = "clang " LOOPTUNE_LLVM_MAJOR " rejects it";

  HandedCode compileWithClang(const fs::path &object, const Words &pathFlags, std::string &notes) const {
    const fs::path listed = object.string() + ".handed";
    const llvm::FileRemover remover(listed.native());
    Words options = splice_.options;
    options.insert(options.end(), {"instead-of=" + splice_.identity, "handed=" + listed.string()});
    Words more = pluginFlags(options, false);
    more.insert(more.end(), {"-g", "-fstandalone-debug", "-fno-eliminate-unused-debug-types", "-fno-addrsig",
                             "-fno-crash-diagnostics", "-c", "-o", object});
    more.insert(more.end(), pathFlags.begin(), pathFlags.end());
    notes = run(clang_.command(more, splice_.source), clang_.directory, rejected).errors;
    // The plugin does nothing without optimisation.
    return isRegularFile(listed) ? decodeHandedCode(readFile(listed)) : HandedCode();
  }

  const Splice &splice_;
  Compilation clang_;
};

} // namespace

bool makeSpliced(const Splice &splice, const fs::path &object, std::string &notes) {
  HandOver handOver = translate(splice.own, splice.identity);
  refuseIf(handOver.obstacle);
  const Splicer splicer(splice, std::move(handOver.compilation));
  const fs::path handed = object.string() + ".clang";
  const fs::path own = object.string() + ".own";
  const llvm::FileRemover handedRemover(handed.native());
  const llvm::FileRemover ownRemover(own.native());
  const HandedCode code = splicer.compileWithClang(handed, notes);
  refuseIf(code.obstacle);
  if (code.functions.empty())
    return false;
  splicer.compileWithOwn(code, own);
  refuseIf(
      run({siblingExecutable("looptune-layouts"), own, handed}, {}, "its types cannot be compared").output);
  checkNeeds(handed, own, splice.own);
  const std::string failure = "the two compilers' objects cannot be joined";
  run({"ld", "-r", own, handed, "-o", object}, {}, failure);
  Words hide{llvmTool("llvm-objcopy"), "--wildcard", std::string("--localize-symbol=*") + entrySuffix,
             std::string("--localize-symbol=*") + staticSuffix, object};
  if (!asksForDebugInformation(splice.own.flags))
    hide.emplace_back("--strip-debug");
  run(hide, {}, failure);
  return true;
}

} // namespace looptune
