#include "client/cc/launcher.h"

#include "client/cc/command_log.h"
#include "client/cc/hand_over.h"
#include "client/cc/in_build.h"
#include "client/cc/products.h"
#include "client/cc/replacement.h"
#include "client/toolchain/flags.h"
#include "client/toolchain/hand_over.h"
#include "passes/formats/listing.h"
#include "passes/formats/lock.h"
#include "support/command_error.h"
#include "support/llvm_release.h"

#include <algorithm>
#include <iostream>

namespace looptune {
namespace {

using Kind = CompilerCommand::Kind;

constexpr const char *usage =
    "usage: looptune cc [--lock=FILE] [--state=DIR] [LAUNCHER...] COMPILER ARGS...\n"
    "Runs the compiler with the hints of the nearest looptune.lock, and notes the "
    "command for `looptune record`.\n";

class Launcher {
public:
  explicit Launcher(Words arguments) : words_(std::move(arguments)) {}

  void readOptions() {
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
    readOptions();
    const CompilerCommand command =
        CompilerCommand::parse({words_.begin() + compiler_, words_.end()}, fs::current_path());
    // A compiler cache that runs the launcher would miss changes to the lock. Failing its preprocessing step
    // stops it from caching anything.
    if (std::ranges::count(command.words, "-E") > 0 && isAny(parentName(), {"ccache", "sccache"}))
      throw CommandError(
          "put the cache after the launcher, as in `looptune cc ccache clang-" LOOPTUNE_LLVM_MAJOR "`");
    if (command.kind == Kind::Other)
      becomeProcess(words_);
    hasState_ = attempt([&] { createState(state_); });
    const std::string identity = compilerIdentity();
    findLockFor(command);
    if (!takesHints(identity))
      return runOtherCompiler(command, identity);
    const bool applies = addHints(command, identity.substr(identity.find(' ') + 1));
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
  /// The result is cached, since asking costs a small compile.
  [[nodiscard]] std::string compilerIdentity() const {
    const fs::path program = onPath(words_[compiler_]);
    std::error_code ignored;
    const fs::path kept =
        state_ / ("identity-" +
                  nameFor(program.string() + " " + fs::canonical(program, ignored).string() + " " +
                          std::to_string(fs::last_write_time(program, ignored).time_since_epoch().count())));
    std::string identity;
    if (attempt([&] { identity = readFile(kept); }))
      return identity;
    identity = identifyCompiler(program);
    attempt([&] { hasState_ ? writeAtomically(kept, identity) : void(); });
    return identity;
  }

  /// Leaves `lock_` empty if there is none.
  void findLockFor(const CompilerCommand &command) {
    for (const std::size_t source : command.sources)
      if (lock_.empty())
        lock_ = findLock((command.directory / command.words[source]).parent_path()).value_or("");
    if (lock_.empty())
      lock_ = findLock(command.directory).value_or("");
    if (std::error_code ignored; !fs::exists(lock_, ignored))
      lock_.clear();
  }

  int runOtherCompiler(const CompilerCommand &command, const std::string &identity) {
    const LockSummary lock = lock_.empty() ? LockSummary() : summarizeLock(lock_, state_);
    const bool isTuned = std::ranges::count(lock.handedOver, handOverDigest("", identity)) > 0;
    if (!isTuned)
      noteOnce(command.words[0] + " is not clang or flang " LOOPTUNE_LLVM_SERIES
                                  ", so this build gets no loop hints until it is tuned with --allow clang");
    int status = runAsSelf(words_);
    if (status != 0)
      return status;
    bool hinted = false;
    if (isTuned)
      status = handOver(words_, command, identity, lock_, lock, hinted);
    attempt([&] {
      noteCommand(state_, command);
      noteProducts(state_, command, hinted || (command.kind == Kind::Link && linksHints(state_, command)));
      if (!lock_.empty() && command.kind == Kind::Compile)
        addToDepfiles(command, lock_);
    });
    return status;
  }

  /// Adds the flags that apply the lock. Returns false, after any note to the user, if no entry can apply.
  bool addHints(const CompilerCommand &command, const std::string &version) {
    if (lock_.empty())
      return false;
    const LockSummary lock = summarizeLock(lock_, state_);
    const bool applies = std::ranges::count(lock.versions, version) > 0;
    const bool fortran = command.compilesFortran();
    Words added;
    // The output depends on the lock. -MP keeps make from failing if the lock is deleted later.
    if (command.kind == Kind::Compile && !fortran &&
        std::ranges::any_of(parseArguments(command.words, 1),
                            [](const Argument &each) { return each.has(WritesDepfile); }))
      added = {"-MP", "-Xclang=-fdepfile-entry=" + lock_.string()};
    if (applies && command.canLoadPluginAtLink())
      std::ranges::copy(pluginLinkFlags(), std::back_inserter(added));
    // A compiler cache hashes flags, but not the plugin or the lock, so the lock's stamp goes into a flag.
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
  /// From --target: the name of the program being linked, if its build expects the lock to apply.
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
  return Launcher(std::move(arguments)).run();
} catch (const std::exception &error) {
  std::cerr << std::string("looptune: error: ") + error.what() + "\n";
  const auto *known = dynamic_cast<const CommandError *>(&error);
  return static_cast<int>(known ? known->status : ExitStatus::Failed);
}

} // namespace looptune
