#include "client/cc/launcher.h"

#include "client/cc/command_log.h"
#include "client/cc/compiler_identity.h"
#include "client/cc/depfiles.h"
#include "client/cc/hand_over.h"
#include "client/cc/in_build.h"
#include "client/cc/products.h"
#include "client/cc/rustc_launcher.h"
#include "client/toolchain/flags.h"
#include "client/toolchain/hand_over.h"
#include "client/toolchain/rustc_flags.h"
#include "passes/formats/lock.h"
#include "support/command_error.h"
#include "support/llvm_release.h"

#include <algorithm>
#include <iostream>
#include <span>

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
    if (isRustc(words_[0]))
      return launchRustc(words_, lock_, state_);
    if (state_.empty())
      state_ = fs::current_path() / stateName;
    const CompilerCommand command =
        CompilerCommand::parse({words_.begin() + compiler_, words_.end()}, fs::current_path());
    // A compiler cache that runs the launcher would miss changes to the lock. Failing its preprocessing step
    // stops it from caching anything.
    if (std::ranges::count(command.words, "-E") > 0 && isAny(parentName(), {"ccache", "sccache"}))
      throw CommandError(
          "put the cache after the launcher, as in `looptune cc ccache clang-" LOOPTUNE_LLVM_MAJOR "`");
    if (command.kind == Kind::Other)
      becomeProcess(words_);
    attempt([&] { createState(state_); });
    adoptVariables();
    const std::string identity = compilerIdentity(words_[compiler_], state_);
    findLockFor(command);
    const LockSummary lock = lock_.empty() ? LockSummary() : summarizeLock(lock_, state_);
    const bool hasEntries = !lock.versions.empty();
    if (takesHints(identity))
      addPlugin(command, lock);
    if (const int status =
            takesHints(identity) ? runAsSelf(words_) : runOtherCompiler(command, identity, lock);
        status != 0)
      return status;
    attempt([&] {
      if (!lock_.empty())
        addToDepfiles(command, lock_, state_);
    });
    attempt([&] {
      noteCommand(state_, command);
      noteProducts(state_, command);
    });
    if (command.kind == Kind::Link)
      attempt([&] { reportLosses(command, hasEntries && takesHints(identity)); });
    return 0;
  }

private:
  /// In `env OMPI_CC=gcc mpicc`, the variable decides which compiler it is.
  void adoptVariables() const {
    for (const std::string &word : std::span(words_).first(compiler_))
      if (const std::size_t equals = word.find('='); equals != std::string::npos && !word.starts_with('-'))
        setenv(word.substr(0, equals).c_str(), word.substr(equals + 1).c_str(), 1);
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

  [[nodiscard]] int runOtherCompiler(const CompilerCommand &command, const std::string &identity,
                                     const LockSummary &lock) const {
    const bool isTuned = std::ranges::count(lock.handedOver, handOverDigest("", identity)) > 0;
    if (command.compilesFortran())
      noteOnce(command.words[0] +
               " is not flang " LOOPTUNE_LLVM_SERIES ", so its files get no loop hints; to tune "
               "them, build with " +
               release::flang);
    else if (!isTuned && !command.sources.empty())
      noteOnce(command.words[0] + " is not clang or flang " LOOPTUNE_LLVM_SERIES
                                  ", so this build gets no loop hints until it is tuned with --allow clang");
    const int status = runAsSelf(words_);
    return status == 0 && isTuned ? handOver(words_, command, identity, lock_, lock) : status;
  }

  /// Only the plugin knows which entries apply: a compiler may state another version than its LLVM has.
  void addPlugin(const CompilerCommand &command, const LockSummary &lock) {
    const bool hasEntries = !lock.versions.empty();
    Words added;
    // Hints are in the objects, so a link needs no lock, and may be far from one.
    if (command.canLoadPluginAtLink() ? hasEntries || std::ranges::any_of(inputsOf(command), hasHints)
                                      : linksBitcodeUnasked(command))
      added = pluginLinkFlags();
    // A compiler cache hashes flags, but not the plugin or the lock, so their stamp goes into a flag.
    if (hasEntries && !command.sources.empty()) {
      Words options{"lock=" + fs::proximate(lock_).string(), "stamp=" + lock.stamp};
      // flang names its file only in debug information.
      if (command.compilesFortran() && command.sources.size() == 1)
        options.push_back("source=" + pathInLock(command.words[command.sources[0]], lock_.parent_path()));
      std::ranges::copy(pluginFlags(options, command.compilesFortran()), std::back_inserter(added));
    }
    words_.insert(words_.begin() + compiler_ + 1, added.begin(), added.end());
  }

  /// lld optimises the bitcode that it is given, even without -flto.
  static bool linksBitcodeUnasked(CompilerCommand link) {
    link.words.emplace_back("-flto");
    return link.canLoadPluginAtLink() && std::ranges::any_of(inputsOf(link), awaitsPlugin);
  }

  static bool awaitsPlugin(const fs::path &file) {
    return !evidenceIn(file).value_or(BuildEvidence()).awaiting.empty();
  }

  void reportLosses(const CompilerCommand &link, bool expectsHints) const {
    if (expectsHints && !linksHints(state_, link) && !target_.empty())
      std::cerr << "looptune: warning: no entry of " + shortPath(lock_) + " applies to " + target_ +
                       ", which is built without loop hints; `looptune check` says why\n";
    if (awaitsPlugin(link.output()))
      noteOnce(std::string(link.lto() == "thin" ? "under ThinLTO" : "under LTO") +
               ", some hints need the plugin in the linker, so this build goes without them; " +
               (link.canLoadPluginAtLink() ? "name the lock with `looptune cc --lock=FILE`"
                                           : "link with -flto and -fuse-ld=lld"));
  }

  Words words_;
  std::ptrdiff_t compiler_ = 0;
  /// From --target: the name of the program being linked, if its build expects the lock to apply.
  std::string target_;
  fs::path lock_;
  fs::path state_;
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
