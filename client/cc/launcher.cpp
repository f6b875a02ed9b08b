#include "client/cc/launcher.h"

#include "client/cc/arguments.h"
#include "client/cc/notebook.h"
#include "client/cc/products.h"
#include "client/cli/compilation.h"
#include "client/cli/exit.h"
#include "client/cli/files.h"
#include "passes/hint/listing.h"
#include "passes/hint/lock.h"
#include "passes/hint/spelling.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <functional>
#include <iostream>
#include <sstream>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace looptune {
namespace {

namespace fs = std::filesystem;
using Kind = CompilerCommand::Kind;

constexpr const char *usage =
    "usage: looptune cc [--lock=FILE] [--state=DIR] [LAUNCHER...] COMPILER ARGS...\n"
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

[[noreturn]] void become(Words command) {
  execvp(command[0].c_str(), argumentsOf(command).data());
  throw CommandError("cannot run " + command[0] + ": " + std::strerror(errno));
}

/// Runs the command as if it were this process: each ends by a signal that ends the other.
int runAsSelf(const Words &command) {
  // With SIGCHLD ignored, there would be no status to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child <= 0) {
    prctl(PR_SET_PDEATHSIG, child == 0 ? SIGTERM : 0);
    become(command);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status))
    std::raise(WTERMSIG(status));
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

/// What the launcher needs of a lock.
struct LockSummary {
  /// Figures and places do not change code, and are no part of it.
  std::string stamp;
  /// The versions of LLVM that it has entries for.
  Words versions;
};

class Launch {
public:
  explicit Launch(Words arguments) : words_(std::move(arguments)) {
    std::string compiler;
    for (; !words_.empty() && words_[0].starts_with('-'); words_.erase(words_.begin())) {
      const std::string name = words_[0].substr(0, words_[0].find('='));
      const std::string value = words_[0].substr(std::min(name.size() + 1, words_[0].size()));
      if (!isAny(name, {"--lock", "--state", "--compiler", "--target"}) ||
          (value.empty() && name != "--compiler"))
        throw CommandError("there is no option " + words_[0] + "\n" + usage, ExitStatus::Usage);
      if (isAny(name, {"--lock", "--state"}))
        (name == "--lock" ? lock_ : state_) = fs::absolute(value);
      else
        (name == "--compiler" ? compiler : target_) = value;
    }
    compiler_ = std::ranges::find(words_, compiler) - words_.begin();
    if (compiler.empty() || compiler_ == std::ssize(words_))
      compiler_ = static_cast<std::ptrdiff_t>(findCompiler(words_));
    if (compiler_ == std::ssize(words_))
      throw CommandError(std::string("no compiler is named\n") + usage, ExitStatus::Usage);
  }

  int run() {
    const CompilerCommand command({words_.begin() + compiler_, words_.end()}, fs::current_path());
    // A cache that calls the launcher would not see the lock. It caches nothing if preprocessing fails.
    if (std::ranges::count(command.words, "-E") > 0 && isAny(ancestor(getppid()).name, {"ccache", "sccache"}))
      throw CommandError("put the cache after the launcher, as in `looptune cc ccache clang-22`");
    if (command.kind == Kind::Other)
      become(words_);
    hasState_ = attempt([&] { createState(state_); });
    const std::string version = clangVersion();
    if (!version.starts_with(LOOPTUNE_LLVM_SERIES ".")) {
      noteOnce(command.words[0] + " is not clang or flang " LOOPTUNE_LLVM_SERIES
                                  ", so this build gets no loop hints");
      become(words_);
    }
    const bool applies = addHints(command, version);
    const fs::path outcome = state_ / ("outcome-" + nameFor(command.outputs().begin()->native()));
    setenv(outcomeVariable, outcome.c_str(), 1);
    const int status = runAsSelf(words_);
    attempt([&] {
      std::string said;
      attempt([&] { said = readFile(outcome); });
      fs::remove(outcome);
      if (status != 0)
        return;
      noteCommand(state_, command);
      const bool hinted = applies && madeHints(command, said);
      noteProducts(state_, command, hinted);
      if (applies && command.kind == Kind::Link)
        reportLosses(command, hinted, said);
    });
    return status;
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
  [[nodiscard]] std::string clangVersion() const {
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
    attempt([&] { hasState_ ? writeAtomically(kept, version) : void(); });
    return version;
  }

  /// Reading a long lock takes longer than a small compile, so the answer is kept.
  [[nodiscard]] LockSummary summary() const {
    const std::string text = readFile(lock_);
    const fs::path kept = state_ / ("lock-" + nameFor(lock_.native()));
    Words words;
    attempt([&] { words = splitCommand(readFile(kept)); });
    if (const std::string digest = nameFor(LOOPTUNE_VERSION + text); words.size() < 2 || words[0] != digest) {
      Lock lock = parseLock(text, lock_);
      std::set<std::string> versions;
      for (LockEntry &entry : lock) {
        versions.insert(entry.llvm);
        entry = {entry.loop, entry.target, entry.llvm, entry.hint, entry.reassoc, entry.ivdep};
      }
      words = {digest, nameFor(LOOPTUNE_VERSION + formatLock(std::move(lock)))};
      words.insert(words.end(), versions.begin(), versions.end());
      attempt([&] { hasState_ ? writeAtomically(kept, llvm::join(words, " ")) : void(); });
    }
    return {words[1], {words.begin() + 2, words.end()}};
  }

  /// False if no entry can apply, and all has been said of that.
  bool addHints(const CompilerCommand &command, const std::string &version) {
    for (const std::size_t source : command.sources)
      if (lock_.empty())
        lock_ = findLock((command.directory / command.words[source]).parent_path()).value_or("");
    if (lock_.empty())
      lock_ = findLock(command.directory).value_or("");
    if (std::error_code ignored; !fs::exists(lock_, ignored))
      return false;
    const LockSummary lock = summary();
    const bool applies = std::ranges::count(lock.versions, version) > 0;
    const bool fortran = command.compilesFortran();
    Words added;
    // With -MP, make lets the lock go away again.
    if (command.kind == Kind::Compile && !fortran &&
        std::ranges::any_of(parseArguments(command.words, 1), [](const Argument &each) {
          return each.is({option::OPT_MD, option::OPT_MMD}) ||
                 (each.is({option::OPT_Wp_COMMA}) && isAny(each.value(), {"-MD", "-MMD"}));
        }))
      added = {"-MP", "-Xclang=-fdepfile-entry=" + lock_.string()};
    if (applies && command.canLoadPluginAtLink())
      std::ranges::copy(pluginLinkFlags(), std::back_inserter(added));
    // A cache hashes flags, but neither the plugin nor what it reads.
    if (applies && !command.sources.empty())
      std::ranges::copy(
          pluginFlags({"lock=" + fs::proximate(lock_).string(), "stamp=" + lock.stamp}, fortran),
          std::back_inserter(added));
    if (!applies && !lock.versions.empty())
      noteOnce(shortPath(lock_) + " was tuned with LLVM " + lock.versions[0] + ", and this is clang " +
               version + ", so this build gets no loop hints; tune again");
    words_.insert(words_.begin() + compiler_ + 1, added.begin(), added.end());
    return applies;
  }

  [[nodiscard]] bool madeHints(const CompilerCommand &command, const std::string &said) const {
    if (command.kind == Kind::Link && linksHints(state_, command))
      return true;
    if (!said.empty() || command.sources.empty())
      return said.find_first_not_of(static_cast<char>(LockOutcome::Plain)) != std::string::npos;
    // A cache gave the object, and the plugin did not run. A file that the lock names is taken to have hints.
    const std::string text = readFile(lock_);
    return std::ranges::any_of(command.sources, [&](std::size_t source) {
      return text.find(pathInLock(command.directory / command.words[source], lock_.parent_path()) + '"') !=
             std::string::npos;
    });
  }

  void reportLosses(const CompilerCommand &link, bool hinted, const std::string &said) const {
    if (!hinted && !target_.empty())
      std::cerr << "looptune: warning: no entry of " + shortPath(lock_) + " applies to " + target_ +
                       ", which is built without loop hints; `looptune check` says why\n";
    if (hinted && !link.lto().empty() && !link.canLoadPluginAtLink() &&
        (said.find(static_cast<char>(LockOutcome::AwaitsLinker)) != std::string::npos || awaitsPlugin(link)))
      noteOnce(std::string(link.lto() == "thin" ? "under ThinLTO" : "under LTO") +
               ", unroll-and-jam and hints on floating-point products need -fuse-ld=lld, so this "
               "build goes without them");
  }

  Words words_;
  std::ptrdiff_t compiler_ = 0;
  bool hasState_ = false;
  /// The name of a program that asked for the lock, if this is its link.
  std::string target_;
  fs::path lock_;
  fs::path state_ = fs::current_path() / stateName;
};

} // namespace

int launchCompiler(Words arguments) try {
  if (!arguments.empty() && isAny(arguments[0], {"-h", "--help"})) {
    std::cout << usage << std::flush;
    return 0;
  }
  return Launch(std::move(arguments)).run();
} catch (const std::exception &error) {
  std::cerr << std::string("looptune: error: ") + error.what() + "\n";
  const auto *known = dynamic_cast<const CommandError *>(&error);
  return static_cast<int>(known ? known->status : ExitStatus::Failed);
}

} // namespace looptune
