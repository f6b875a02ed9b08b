#include "client/cc/launcher.h"

#include "client/cc/notebook.h"
#include "client/cli/compilation.h"
#include "client/cli/exit.h"
#include "client/cli/files.h"
#include "passes/hint/lock.h"
#include "passes/hint/spelling.h"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <functional>
#include <iostream>
#include <sstream>
#include <unistd.h>

namespace looptune {
namespace {

namespace fs = std::filesystem;
using Kind = CompilerCommand::Kind;

constexpr const char *usage = "usage: looptune cc [--lock=FILE] [--state=DIR] [ccache] COMPILER ARGS...\n"
                              "Runs the compiler with the hints of the nearest looptune.lock, and notes the "
                              "command for `looptune record`.\n";

struct Ancestor {
  std::string name;
  pid_t parent = 0;
  /// Tells it from any earlier process of its number.
  std::string identity;
};

Ancestor ancestor(pid_t pid) {
  constexpr std::size_t startTime = 19;
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), status);
  const std::size_t open = status.find('(');
  const std::size_t close = status.rfind(')');
  const Words fields = close == std::string::npos ? Words() : splitCommand(status.substr(close + 1));
  if (fields.size() <= startTime)
    return {};
  return {status.substr(open + 1, close - open - 1), std::stoi(fields[1]),
          std::to_string(pid) + " " + fields[startTime]};
}

/// Once for each run of the outermost build tool, which may start thousands of compilers.
void noteOnce(const std::string &text) {
  std::string build;
  for (Ancestor each = ancestor(getppid()); !each.name.empty(); each = ancestor(each.parent)) {
    if (isAny(each.name, {"make", "gmake", "ninja", "samu"}))
      build = each.identity;
    else if (!isAny(each.name, {"sh", "dash", "bash", "cmake"}))
      break;
  }
  std::error_code ignored;
  const fs::path marker = fs::temp_directory_path(ignored) / ("looptune-note-" + nameFor(build + text));
  if (build.empty() || close(open(marker.c_str(), O_CREAT | O_EXCL | O_WRONLY, S_IRUSR)) == 0 ||
      !fs::exists(marker, ignored))
    std::cerr << "looptune: note: " + text + "\n";
}

fs::path onPath(const std::string &program) {
  const char *path = std::getenv("PATH");
  std::istringstream folders(path && program.find('/') == std::string::npos ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');)
    if (access((fs::path(folder) / program).c_str(), X_OK) == 0)
      return fs::path(folder) / program;
  return program;
}

class Launch {
public:
  explicit Launch(Words arguments) : words_(std::move(arguments)) {
    for (; !words_.empty() && words_[0].starts_with('-'); words_.erase(words_.begin())) {
      const std::string value = words_[0].substr(words_[0].find('=') + 1);
      if (!startsWithAny(words_[0], {"--lock=", "--state="}) || value.empty())
        throw CommandError("there is no option " + words_[0] + "\n" + usage, ExitStatus::Usage);
      (words_[0].starts_with("--lock=") ? lock_ : state_) = fs::absolute(value);
    }
    compiler_ = std::ranges::find_if_not(words_, isCompilerWrapper) - words_.begin();
    if (compiler_ == std::ssize(words_))
      throw CommandError(std::string("no compiler is named\n") + usage, ExitStatus::Usage);
  }

  Words command() {
    const CompilerCommand command({words_.begin() + compiler_, words_.end()}, fs::current_path());
    // A cache that calls the launcher would not see the lock. It caches nothing if preprocessing fails.
    if (std::ranges::count(command.words, "-E") > 0 && isAny(ancestor(getppid()).name, {"ccache", "sccache"}))
      throw CommandError("put the cache after the launcher, as in `looptune cc ccache clang-22`");
    if (command.kind == Kind::Other)
      return words_;
    const bool hasState = attempt([&] { createState(state_); });
    const std::string version = clangVersion(hasState);
    if (!version.starts_with(LOOPTUNE_LLVM_SERIES ".")) {
      noteOnce(command.words[0] + " is not clang or flang " LOOPTUNE_LLVM_SERIES
                                  ", so this build gets no loop hints");
      return words_;
    }
    attempt([&] { noteCommand(state_, command); });
    addHints(command, version);
    return words_;
  }

private:
  /// What the launcher keeps for itself must never fail a build.
  static bool attempt(const std::function<void()> &step) try {
    step();
    return true;
  } catch (const std::exception &) {
    return false;
  }

  /// Empty for another compiler. Asking takes as long as a small compile, so the answer is kept.
  [[nodiscard]] std::string clangVersion(bool hasState) const {
    const fs::path program = onPath(words_[compiler_]);
    std::error_code ignored;
    const fs::path kept =
        state_ / ("compiler-" +
                  nameFor(program.string() + " " + fs::canonical(program, ignored).string() + " " +
                          std::to_string(fs::last_write_time(program, ignored).time_since_epoch().count())));
    std::string version;
    if (attempt([&] { version = readFile(kept); }))
      return version;
    if (access(program.c_str(), X_OK) != 0)
      throw CommandError("cannot run " + program.string() + ": " + std::strerror(errno));
    const std::string text = Process({program, "--version"}).wait().output;
    // Both clang and flang.
    constexpr std::string_view lead = "lang version ";
    if (const std::size_t at = text.find(lead); at != std::string::npos)
      version = text.substr(at + lead.size(),
                            text.find_first_not_of("0123456789.", at + lead.size()) - at - lead.size());
    attempt([&] { hasState ? writeAtomically(kept, version) : void(); });
    return version;
  }

  void addHints(const CompilerCommand &command, const std::string &version) {
    for (const std::size_t source : command.sources)
      if (lock_.empty())
        lock_ = findLock((command.directory / command.words[source]).parent_path()).value_or("");
    if (lock_.empty())
      lock_ = findLock(command.directory).value_or("");
    if (std::error_code ignored; !fs::exists(lock_, ignored))
      return;
    const Lock lock = readLock(lock_);
    const bool fortran = command.compilesFortran();
    Words added;
    // With -MP, make lets the lock go away again.
    if (command.kind == Kind::Compile && !fortran &&
        std::ranges::any_of(command.words, [](const std::string &word) {
          return startsWithAny(word, {"-MD", "-MMD", "-Wp,-MD", "-Wp,-MMD"});
        }))
      added = {"-MP", "-Xclang", "-fdepfile-entry=" + lock_.string()};
    if (std::ranges::count(lock, version, &LockEntry::llvm) > 0)
      std::ranges::copy(flagsFor(command, lock), std::back_inserter(added));
    else if (!lock.empty())
      noteOnce(shortPath(lock_) + " was tuned with LLVM " + lock[0].llvm + ", and this is clang " + version +
               ", so this build gets no loop hints; tune again");
    words_.insert(words_.begin() + compiler_ + 1, added.begin(), added.end());
  }

  [[nodiscard]] Words flagsFor(const CompilerCommand &command, Lock lock) const {
    Words flags = command.canLoadPluginAtLink() ? pluginLinkFlags() : Words();
    if (command.kind == Kind::Link && command.usesThinLto() && flags.empty() &&
        std::ranges::any_of(lock, [](const LockEntry &each) { return readSettings(each.hint).jam > 0; }))
      noteOnce("under ThinLTO, unroll-and-jam needs -fuse-ld=lld, so this build goes without it");
    if (command.sources.empty())
      return flags;
    // A cache hashes flags, but neither the plugin nor what it reads. Figures and places do not change code.
    for (LockEntry &entry : lock)
      entry = {entry.loop, entry.target, entry.llvm, entry.hint, entry.reassoc, entry.ivdep};
    std::ranges::copy(pluginFlags({"lock=" + fs::proximate(lock_).string(),
                                   "stamp=" + nameFor(LOOPTUNE_VERSION + formatLock(std::move(lock)))},
                                  command.compilesFortran()),
                      std::back_inserter(flags));
    return flags;
  }

  Words words_;
  std::ptrdiff_t compiler_ = 0;
  fs::path lock_;
  fs::path state_ = fs::current_path() / stateName;
};

} // namespace

int launchCompiler(Words arguments) try {
  if (!arguments.empty() && isAny(arguments[0], {"-h", "--help"})) {
    std::cout << usage << std::flush;
    return 0;
  }
  Words command = Launch(std::move(arguments)).command();
  execvp(command[0].c_str(), argumentsOf(command).data());
  throw CommandError("cannot run " + command[0] + ": " + std::strerror(errno));
} catch (const std::exception &error) {
  std::cerr << std::string("looptune: error: ") + error.what() + "\n";
  const auto *known = dynamic_cast<const CommandError *>(&error);
  return static_cast<int>(known ? known->status : ExitStatus::Failed);
}

} // namespace looptune
