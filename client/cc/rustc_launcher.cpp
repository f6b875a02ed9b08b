#include "client/cc/rustc_launcher.h"

#include "client/cc/command_log.h"
#include "client/cc/depfiles.h"
#include "client/cc/in_build.h"
#include "client/cc/lock_summary.h"
#include "client/cc/products.h"
#include "client/cc/rustc_linker.h"
#include "client/toolchain/crate_code.h"
#include "client/toolchain/rustc_flags.h"
#include "passes/formats/lock.h"
#include "support/command_error.h"
#include "support/installation.h"

#include <llvm/ADT/StringExtras.h>

#include <iostream>

namespace looptune {
namespace {

using llvm::StringRef;

bool isUnderCargo() {
  return std::getenv("CARGO_CRATE_NAME") != nullptr;
}

/// cargo rebuilds a crate if this text has changed at all, but takes symbols and file names from its lines.
/// Without the last newline, a build that was made without looptune is made again, with the same bytes.
int answerVersion(const Words &typed) {
  const Process::Result result = runProcess({typed});
  std::cout << StringRef(result.output).rtrim('\n').str();
  std::cerr << result.errors;
  return result.status;
}

class CrateLauncher {
public:
  CrateLauncher(const Words &typed, fs::path lock, fs::path state)
      : typed_(typed), words_(spellRustcArguments(typed, fs::current_path())),
        crate_(crateOf(words_, fs::current_path())), lock_(std::move(lock)), state_(std::move(state)) {}

  int run() {
    if (!makesOptimizedCode())
      becomeProcess(typed_);
    if (state_.empty())
      state_ = (isUnderCargo() ? outFolder().parent_path() : fs::current_path()) / stateName;
    attempt([&] { createState(state_); });
    findLockFor();
    const ScratchFolder scratch;
    const CrateLink link{.linker = rustcValue(words_, "-Clinker"),
                         .state = state_,
                         .object = state_ / "crates" / nameFor(product("", "").native()) / "crate.o",
                         .clang = clangCommand()};
    const fs::file_time_type libraryBefore = timeOf(product("lib", ".rlib"));
    if (const int status = runAsSelf(commandFor(link, scratch.path())); status != 0)
      return status;
    std::string notes = notesOfLink(scratch.path());
    for (const fs::path &library : link.clang.empty() ? std::vector<fs::path>() : libraries())
      notes += replaceBitcodeIn(library, link.clang);
    // A build of tests lacks functions that the lock has entries for.
    std::cerr << (isSwitchedOn(words_, "--test") ? "" : notes);
    attempt([&] { dependOnLock(); });
    attempt([&] {
      if (timeOf(product("lib", ".rlib")) != libraryBefore && !awaitsLto())
        note(product("lib", ".rlib"));
      if (fs::exists(link.object.parent_path()))
        note(link.object);
    });
    return 0;
  }

private:
  static fs::file_time_type timeOf(const fs::path &file) {
    std::error_code ignored;
    return fs::last_write_time(file, ignored);
  }

  [[nodiscard]] bool lists(std::string_view option, StringRef wanted) const {
    return std::ranges::any_of(rustcValues(words_, option), [&](const std::string &value) {
      return llvm::any_of(llvm::split(value, ','),
                          [&](StringRef each) { return each.split('=').first == wanted; });
    });
  }

  [[nodiscard]] std::string crateName() const {
    std::string name = rustcValue(words_, "--crate-name");
    if (name.empty())
      std::ranges::replace_copy(crate_.file.stem().native(), std::back_inserter(name), '-', '_');
    return name;
  }

  /// What runs only inside the build is not worth tuning. For another machine, or by a flavour alone, rustc
  /// would choose a linker that the stand-in does not know.
  [[nodiscard]] bool makesOptimizedCode() const {
    const Words emitted = rustcValues(words_, "--emit");
    return isRust(crate_.file) && crate_.level() != "-O0" && rustcValue(words_, "--print").empty() &&
           (emitted.empty() || lists("--emit", "link")) && !lists("--crate-type", "proc-macro") &&
           !crateName().starts_with("build_script_") && isForThisMachine(crate_) &&
           (rustcValue(words_, "-Clinker-flavor").empty() || !rustcValue(words_, "-Clinker").empty());
  }

  [[nodiscard]] fs::path outFolder() const {
    return (crate_.directory / rustcValue(words_, "--out-dir") / "").lexically_normal().parent_path();
  }

  /// Where rustc writes a file of this kind, if it writes one.
  [[nodiscard]] fs::path product(const std::string &prefix, const std::string &extension) const {
    if (fs::path named = rustcValue(words_, "-o"); !named.empty())
      return crate_.directory / (extension.empty() ? named : named.replace_extension(extension));
    return outFolder() / (prefix + crateName() + rustcValue(words_, "-Cextra-filename") + extension);
  }

  /// The archives that rustc has written. Their names may come from the source's attributes.
  [[nodiscard]] std::vector<fs::path> libraries() const {
    Words command = words_;
    command.emplace_back("--print=file-names");
    std::vector<fs::path> files{product("", ""), product("", ".rlib"), product("", ".a")};
    for (const std::string names = runProcess({command}).output;
         const StringRef name : llvm::split(names, '\n'))
      files.push_back(product("", "").parent_path() / name.str());
    std::erase_if(files, [](const fs::path &file) {
      return !isRegularFile(file) || !readFile(file).starts_with("!<arch>");
    });
    return files;
  }

  /// Under LTO, a library's code is made along with the program's, and so is tuned there.
  [[nodiscard]] bool awaitsLto() const { return isSwitchedOn(words_, "-Clinker-plugin-lto"); }

  /// Such an object can go into a link with LTO or without.
  [[nodiscard]] bool embedsBitcode() const {
    return rustcValue(words_, "-Cembed-bitcode").empty() || isSwitchedOn(words_, "-Cembed-bitcode");
  }

  /// Why the crate's entries cannot be applied; empty if they can.
  [[nodiscard]] std::string obstacleTo(const HandOver &handOver) const {
    for (const char *kind : {"asm", "llvm-bc", "llvm-ir", "obj"})
      if (lists("--emit", kind))
        return std::string("rustc is to emit its own ") + kind;
    return awaitsLto() ? "it was tuned without LTO" : handOver.obstacle;
  }

  /// A dependency is compiled in its own folder, far from the project.
  void findLockFor() {
    std::error_code ignored;
    for (const fs::path &folder : {isDependency(crate_) ? fs::path() : crate_.file.parent_path(), outFolder(),
                                   fs::read_symlink("/proc/" + std::to_string(getppid()) + "/cwd", ignored)})
      if (lock_.empty() && !folder.empty())
        lock_ = findLock(folder).value_or("");
    if (!fs::exists(lock_, ignored))
      lock_.clear();
  }

  /// How clang is to compile the crate's bitcode, with the lock. Empty if the crate stays with rustc.
  [[nodiscard]] Words clangCommand() const {
    const std::string identity = identifyRustc(crate_.compiler);
    const auto without = [](const std::string &reason) {
      noteOnce(reason + ", so this build gets no loop hints");
      return Words();
    };
    if (const std::string obstacle = obstacleInRustc(identity); !obstacle.empty())
      return without(obstacle);
    if (lock_.empty())
      return {};
    const Words handedOver = summarizeLock(lock_, state_).handedOver;
    const auto hands = [&](const std::string &file, const std::string &compiler) {
      return llvm::is_contained(handedOver, handOverDigest(file, compiler));
    };
    if (hands("", "rustc") && !hands("", identity))
      return without(shortPath(lock_) + " was not tuned with " + identity);
    const std::string file = nameInLock(crate_, lock_.parent_path());
    if (!hands(file, identity))
      return {};
    const HandOver handOver = translateCrate(crate_, identity);
    if (!canRun(handOver.compilation.compiler))
      return without(handOver.compilation.compiler + " is not installed");
    if (const std::string obstacle = obstacleTo(handOver); !obstacle.empty()) {
      noteOnce(file + " gets no loop hints: " + obstacle);
      return {};
    }
    Words command{handOver.compilation.compiler};
    llvm::append_range(command, handOver.compilation.flags);
    llvm::append_range(
        command, pluginFlags({"lock=" + lock_.string(), "crate=" + file, "instead-of=" + identity}, false));
    return command;
  }

  [[nodiscard]] Words commandFor(const CrateLink &link, const fs::path &scratch) const {
    Words command = link.clang.empty() ? typed_ : askForBitcode(words_);
    // The program's unit will hold this crate's loops, which can only be told apart by their lines. The
    // program is stripped of those again.
    if ((awaitsLto() || (isUnderCargo() && embedsBitcode() && !isSwitchedOn(words_, "-Clto"))) &&
        !isSwitchedOn(words_, "-Cdebuginfo") && isSwitchedOn(words_, "-Cstrip"))
      command.emplace_back("-Cdebuginfo=line-tables-only");
    command.push_back("-Clinker=" + standInForLinker(link, scratch).string());
    return command;
  }

  /// Returns the plugin's notes.
  [[nodiscard]] std::string replaceBitcodeIn(const fs::path &library, const Words &clang) const {
    const ScratchFolder scratch;
    const auto tool = [&](const char *name, Words command, const Words &more = {}) {
      command.insert(command.begin(), llvmTool(name));
      llvm::append_range(command, more);
      if (const Process::Result result = runProcess({command, scratch.path()}); result.status != 0)
        throw CommandError("cannot put the loop hints into " + shortPath(library) + ": " + result.errors);
    };
    tool("llvm-ar", {"x", library});
    Words members;
    Words files;
    // A static library also has the finished objects of other crates.
    for (const fs::directory_entry &entry : fs::directory_iterator(scratch.path()))
      if (isCodeOfCrate(entry) && readFile(entry).starts_with("BC")) {
        members.push_back(entry.path().filename());
        files.push_back(entry.path());
      }
    if (members.empty())
      return "";
    llvm::sort(members);
    llvm::sort(files);
    const fs::path bitcode = scratch.path() / "crate.bc";
    joinBitcode(files, bitcode);
    std::string notes = compileBitcode(clang, {bitcode}, files[0]);
    if (embedsBitcode())
      tool("llvm-objcopy",
           {"--add-section=.llvmbc=crate.bc", "--set-section-flags=.llvmbc=exclude,readonly", files[0]});
    tool("llvm-ar", {"r", library, members[0]});
    if (members.size() > 1)
      tool("llvm-ar", {"d", library}, {members.begin() + 1, members.end()});
    return notes;
  }

  [[nodiscard]] fs::path depfile() const { return product("", ".d"); }

  void dependOnLock() const {
    if (lock_.empty() && !fs::exists(state_ / noLockName)) {
      writeFile(state_ / noLockName, "");
      backdate(state_ / noLockName);
    }
    if (lists("--emit", "dep-info"))
      addToDepfile(depfile(), lock_.empty() ? state_ / noLockName : lock_, crate_.file, crate_.directory,
                   state_);
  }

  /// Only these variables are kept, since others may hold secrets.
  [[nodiscard]] Words variablesRead() const {
    const std::string rules = isRegularFile(depfile()) ? readFile(depfile()) : "";
    Words variables;
    for (const std::string &variable : ownEnvironment())
      if (const std::string name = variable.substr(0, variable.find('='));
          name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") ||
          isAny(name,
                {"CARGO_CRATE_NAME", "CARGO_BIN_NAME", "OUT_DIR", "RUSTUP_TOOLCHAIN", "RUSTC_BOOTSTRAP"}) ||
          StringRef(rules).contains("\n# env-dep:" + name + "="))
        variables.push_back(std::string(variableOption) + variable);
    return variables;
  }

  void note(const fs::path &output) const {
    Words words = words_;
    llvm::append_range(words, variablesRead());
    words.push_back("-o" + output.string());
    const CompilerCommand command = CompilerCommand::parse(words, crate_.directory);
    noteCommand(state_, command);
    noteProducts(state_, command);
  }

  const Words &typed_;
  Words words_;
  Compilation crate_;
  fs::path lock_;
  fs::path state_;
};

} // namespace

int launchRustc(const Words &typed, const fs::path &lock, const fs::path &state) {
  if (typed.size() == 2 && typed[1] == "-vV" && parentName() == "cargo")
    return answerVersion(typed);
  return CrateLauncher(typed, lock, state).run();
}

void becomeCargo(Words arguments) {
  const fs::path self = siblingExecutable("looptune");
  if (const char *other = std::getenv("RUSTC_WRAPPER"); other && *other && !isSameFile(onPath(other), self))
    noteOnce(std::string("looptune takes the place of ") + other + " as RUSTC_WRAPPER");
  setenv("RUSTC_WRAPPER", self.c_str(), 1);
  arguments.insert(arguments.begin(), "cargo");
  becomeProcess(std::move(arguments));
}

} // namespace looptune
