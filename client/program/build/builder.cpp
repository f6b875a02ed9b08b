#include "client/program/build/builder.h"

#include "client/program/build/inputs.h"
#include "client/toolchain/crate_code.h"
#include "client/toolchain/flags.h"
#include "client/toolchain/hand_over.h"
#include "client/toolchain/splice.h"
#include "client/toolchain/symbols.h"
#include "passes/formats/recording.h"
#include "support/installation.h"
#include "support/llvm_release.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <csignal>
#include <mutex>

namespace looptune {
namespace {

/// Tells a crash from a plain error, such as a full disk or a fault in the source.
bool isCrash(int status) {
  return std::ranges::count(release::crashStatuses, status) > 0 ||
         std::ranges::count(std::array{SIGABRT, SIGSEGV, SIGILL, SIGBUS, SIGTRAP, SIGFPE}, status - 128) > 0;
}

void run(Words command, const fs::path &directory, const fs::path &product) {
  // The compiler may be a link to ccache, which would not give back the plugin's own files.
  const Process::Result result = runProcess({std::move(command), directory, {"CCACHE_DISABLE=1"}});
  if (result.status == 0)
    return;
  const std::string message = absl::StrCat("cannot build a copy of ", shortPath(product), ":\n",
                                           absl::StripTrailingAsciiWhitespace(result.errors));
  if (isCrash(result.status))
    throw CompilerCrash(message, shortPath(product));
  throw CommandError(message);
}

fs::path sibling(fs::path object, const char *extension) {
  return object.replace_extension(extension);
}

/// The list of inputs is written last, so a compile that was interrupted has none.
bool isCurrent(const fs::path &object) {
  return fs::exists(object) && areInputsUnchanged(sibling(object, "digests"));
}

/// Runs a compile of the unit into `object`, and notes what it read.
void compileAndNote(Words command, const Compilation &compilation, const Unit &unit, const fs::path &object) {
  const fs::path depfile = sibling(object, "d");
  for (const fs::path &file : {sibling(object, "digests"), depfile, object})
    fs::remove(file);
  const fs::file_time_type started = fs::file_time_type::clock::now();
  run(std::move(command), compilation.directory, compilation.file);
  // The build's own product shows changes that no depfile does: in the compiler, or in a Fortran module.
  std::vector<fs::path> inputs{compilation.directory / compilation.file, unit.output, pluginFile()};
  if (!unit.bitcode.empty())
    inputs = {unit.bitcode, pluginFile()};
  const Words rule = fs::exists(depfile) ? wordsOfMakeRule(readFile(depfile)) : Words();
  for (std::size_t at = 1; at < rule.size(); ++at)
    inputs.push_back(compilation.directory / rule[at]);
  saveInputs(sibling(object, "digests"), inputs, started);
}

/// Returns the file with the crate's code in this form, which is made again only if its inputs have changed.
fs::path codeOf(const Unit &unit, CrateForm form, const fs::path &folder) {
  const Compilation &crate = unit.own;
  std::string key =
      absl::StrCat(static_cast<int>(form), unit.ownCompiler, cpuModel(), crate.directory.string());
  for (const Words *words : {&crate.flags, &crate.crateFlags, &crate.environment})
    key += absl::StrJoin(*words, "\n");
  // A crate may be the unit of both a library and a program.
  const fs::path file =
      folder / (nameFor(key + unit.output.string()) + (form == CrateForm::Own ? ".o" : ".bc"));
  if (isCurrent(file))
    return file;
  fs::remove(sibling(file, "digests"));
  const fs::file_time_type started = fs::file_time_type::clock::now();
  std::vector<fs::path> inputs = compileCrate(crate, form, file);
  // The crates that use this one are compiled against the library on disk, and would not fit newer code.
  for (const fs::path &input : inputs)
    if (isRegularFile(unit.output) && fs::last_write_time(input) > fs::last_write_time(unit.output))
      throw CommandError(shortPath(unit.output) + " is older than " + shortPath(input) +
                         "; build it again first");
  std::ranges::copy(dependenciesOf(crate), std::back_inserter(inputs));
  saveInputs(sibling(file, "digests"), inputs, started);
  return file;
}

std::string identityOf(const Compilation &compilation) {
  static std::mutex mutex;
  static std::map<fs::path, std::string> known;
  const fs::path compiler = compilation.compiler.find('/') == std::string::npos
                                ? fs::path(compilation.compiler)
                                : compilation.directory / compilation.compiler;
  const std::scoped_lock lock(mutex);
  return known.contains(compiler) ? known[compiler] : known[compiler] = identifyCompiler(compiler);
}

/// The indices of the words that the link of a copy leaves out.
std::set<std::size_t> unwantedInLink(const Words &words) {
  std::set<std::size_t> unwanted;
  bool takesValue = false;
  for (const Argument &argument : parseArguments(words, 1))
    if (std::exchange(takesValue, argument.has(TakesLinkerWord)) || argument.has(NotInCopy))
      for (std::size_t word = 0; word < argument.count; ++word)
        unwanted.insert(argument.at + word);
  return unwanted;
}

} // namespace

Builder Builder::start(Project project, const fs::path &root, const fs::path &folder) {
  Builder builder(std::move(project), root, folder);
  builder.compilePlain();
  return builder;
}

fs::path Builder::ownObject(const Unit &unit) const {
  Words command{unit.own.compiler};
  command.insert(command.end(), unit.own.flags.begin(), unit.own.flags.end());
  const fs::path object =
      folder_ / (nameFor(absl::StrCat(absl::StrJoin(command, "\n"), unit.own.file.string(),
                                      unit.output.string(), unit.ownCompiler, cpuModel())) +
                 ".o");
  if (isCurrent(object))
    return object;
  const ScratchFolder modules;
  const bool fortran = isFortran(unit.own.file);
  std::ranges::copy(fortran ? Words{"-J", modules.path()}
                            : Words{"-MD", "-MT", "object", "-MF", sibling(object, "d")},
                    std::back_inserter(command));
  command.insert(command.end(), {"-w", "-c", "-o", object, unit.own.file});
  compileAndNote(std::move(command), unit.own, unit, object);
  return object;
}

void Builder::compileBothWays(std::size_t index) {
  Unit &unit = project_.units[index];
  unit.own = unit.compilation;
  HandOver handOver = translate(unit.own, unit.ownCompiler);
  unit.stays = handOver.obstacle;
  unit.compilation = std::move(handOver.compilation);
  if (unit.stays.empty() && !canRun(unit.compilation.compiler))
    throw CommandError(unit.compilation.compiler +
                       " is not installed, and looptune needs it to look at a build with " +
                       unit.ownCompiler);
  try {
    if (unit.stays.empty())
      plain_[index] = compile({index});
  } catch (const CommandError &error) {
    unit.stays = describeRejection(error.what());
  }
  own_[index] = ownObject(unit);
  if (unit.stays.empty())
    unit.stays = obstacleToMixing(plain_[index].file, own_[index], unit.ownCompiler);
  if (!unit.stays.empty()) {
    unit.compilation = unit.own;
    plain_[index] = {own_[index]};
  }
}

void Builder::compileCrateBothWays(std::size_t index) {
  Unit &unit = project_.units[index];
  unit.own = unit.compilation;
  unit.ownCompiler = identityOf(unit.own);
  HandOver handOver = translate(unit.own, unit.ownCompiler);
  unit.stays = handOver.obstacle;
  if (!project_.onlyListed || !unit.stays.empty())
    plain_[index].file = own_[index] = codeOf(unit, CrateForm::Own, folder_);
  if (!unit.stays.empty())
    return;
  unit.compilation = std::move(handOver.compilation);
  unit.bitcode = codeOf(unit, CrateForm::Bitcode, folder_);
  plain_[index] = compile({index});
}

bool Builder::isFileOf(const Unit &unit, const std::string &name) const {
  return isDependency(unit.compilation) ? nameInLock(unit.compilation, root_) == name
                                        : isSameFile(unit.compilation.file, root_ / name);
}

bool Builder::handsOverOnlyCrates() const {
  return hasOtherCompiler() && std::ranges::all_of(project_.units, [](const Unit &unit) {
           return unit.ownCompiler.empty() || isRust(unit.own.file);
         });
}

bool Builder::hasOtherCompiler() const {
  return !std::ranges::all_of(own_, &fs::path::empty);
}

fs::path Builder::spliced(const Job &job) const {
  const Unit &unit = project_.units[job.unit];
  const std::string lock = formatLock(job.lock);
  fs::path object =
      folder_ /
      (nameFor(absl::StrCat(plain_[job.unit].file.string(), lock, absl::StrJoin(job.options, " "))) +
       ".spliced");
  if (linked_.contains(object))
    return object;
  writeFile(sibling(object, "lock"), lock);
  Splice splice{unit.own, unit.ownCompiler, unit.own.file, {}, job.options};
  splice.options.insert(splice.options.end(),
                        {"lock=" + sibling(object, "lock").string(), "root=" + root_.string(),
                         "list=" + sibling(object, "loops").string()});
  if (std::string notes; !makeSpliced(splice, object, notes))
    throw HandOverRefused("no entry applies to it");
  return *linked_.insert(object).first;
}

Builder::Objects Builder::mixed(Objects objects, const std::set<std::size_t> &handedOver, const Lock &lock,
                                const std::set<Mark> &restricted) const {
  for (std::size_t unit = 0; unit < objects.size(); ++unit) {
    if (own_[unit].empty())
      continue;
    if (const Job job = jobFor(unit, lock, restricted); handedOver.contains(unit) && !job.lock.empty())
      objects[unit].file = isRust(project_.units[unit].own.file) ? objects[unit].file : spliced(job);
    else
      objects[unit] = {own_[unit]};
  }
  return objects;
}

void Builder::compilePlain() {
  fs::create_directories(folder_);
  plain_.resize(project_.units.size());
  own_.resize(plain_.size());
  inParallel(plain_.size(), [&](std::size_t unit) {
    if (isRust(project_.units[unit].compilation.file)) {
      compileCrateBothWays(unit);
    } else if (const std::string identity =
                   project_.takesHints ? "" : identityOf(project_.units[unit].compilation);
               project_.takesHints || takesHints(identity)) {
      plain_[unit] = compile({unit});
    } else {
      project_.units[unit].ownCompiler = identity;
      compileBothWays(unit);
    }
  });
  for (std::size_t unit = 0; unit < plain_.size(); ++unit)
    for (const Symbol &symbol :
         project_.units[unit].stays.empty() ? std::vector<Symbol>() : symbolsOf(own_[unit]))
      if (symbol.isFunction())
        unmarked_.try_emplace(symbol.name, shortPath(project_.units[unit].own.file));
  for (const Object &object : plain_)
    for (const ListedLoop &loop : object.listing.loops) {
      // An inline function is compiled in many files. As within one file, the largest factors count.
      ListedLoop &known = loops_.try_emplace(loop.mark, loop).first->second;
      known.width = std::max(known.width, loop.width);
      known.interleave = std::max(known.interleave, loop.interleave);
      known.unroll = std::max(known.unroll, loop.unroll);
      known.fullyUnrolled |= loop.fullyUnrolled;
    }
  for (const auto &[mark, loop] : loops_)
    byCode_.emplace(loop.identity.code, mark);
}

Builder::Job Builder::jobFor(std::size_t unit, const Lock &lock, const std::set<Mark> &restricted) const {
  Job job{unit};
  for (const LockEntry &entry : lock)
    if (const ListedLoop *loop = loopOf(entry); loop && lists(plain_[unit].listing, loop->mark))
      job.lock.push_back({entry.loop, loop->target, entry.llvm, entry.hint, entry.reassoc, entry.ivdep,
                          project_.units[unit].ownCompiler.empty() ? Words() : Words{entry.loop.file},
                          entry.onlyOn, std::to_string(loop->mark)});
  for (const Mark mark : restricted) {
    if (!lists(plain_[unit].listing, mark))
      continue;
    job.options.push_back("restrict=" + std::to_string(mark));
    // Only an entry takes a function from clang.
    if (const ListedLoop &loop = loops_.at(mark);
        !own_[unit].empty() && std::ranges::count(job.lock, loop.identity, &LockEntry::loop) == 0)
      job.lock.push_back({.loop = loop.identity,
                          .target = loop.target,
                          .llvm = loop.llvm,
                          .handedOver = {loop.identity.file},
                          .place = std::to_string(mark)});
  }
  return job;
}

Builder::Objects Builder::hinted(const Lock &lock, const std::set<Mark> &restricted) const {
  std::vector<Job> jobs;
  for (std::size_t unit = 0; unit < plain_.size(); ++unit) {
    Job job = jobFor(unit, lock, restricted);
    std::erase_if(job.lock, [](const LockEntry &each) { return each.onlyHandsOver(); });
    if (!job.lock.empty() || !job.options.empty())
      jobs.push_back(std::move(job));
  }
  return compile(jobs, plain_);
}

Builder::Objects Builder::switching(const Lock &lock) const {
  std::vector<Job> jobs;
  for (std::size_t unit = 0; unit < plain_.size(); ++unit)
    if (Job job = jobFor(unit, lock, {}); !job.lock.empty()) {
      job.options.emplace_back("switching");
      jobs.push_back(std::move(job));
    }
  return compile(jobs, plain_);
}

fs::path Builder::lentFile(const RecordingPlan &plan, std::size_t unit) {
  return fs::path(plan.folder) / ("unit" + std::to_string(unit) + ".lent");
}

Builder::Objects Builder::recording(const RecordingPlan &plan) const {
  std::vector<Job> lenders;
  std::vector<Job> hot;
  for (std::size_t unit = 0; unit < plain_.size(); ++unit) {
    Job job{.unit = unit, .plan = &plan};
    const std::string file = lentFile(plan, unit);
    if (std::ranges::any_of(plan.lenders, [&](const auto &each) { return each.second == file; })) {
      job.options.push_back("lend=" + file);
      lenders.push_back(job);
    }
    if (std::ranges::any_of(plan.hot, [&](Mark mark) { return lists(plain_[unit].listing, mark); }))
      hot.push_back(job);
  }
  return compile(hot, compile(lenders, plain_));
}

Builder::Objects Builder::compile(const std::vector<Job> &jobs, Objects objects) const {
  inParallel(jobs.size(), [&](std::size_t at) { objects[jobs[at].unit] = compile(jobs[at]); });
  return objects;
}

Builder::Object Builder::compile(const Job &job) const {
  const Unit &unit = project_.units[job.unit];
  const Compilation &compilation = unit.compilation;
  const bool fortran = isFortran(compilation.file);
  const fs::path &source = unit.bitcode.empty() ? compilation.file : unit.bitcode;
  const std::string lock = formatLock(job.lock);
  const std::string plan = job.plan ? encodePlan(*job.plan) : "";
  std::error_code ignored;
  const fs::path object =
      folder_ / (nameFor(absl::StrCat(
                     absl::StrJoin(compilation.command({root_, unit.output}, source), "\n"), lock, plan,
                     absl::StrJoin(job.options, " "), unit.ownCompiler, cpuModel(), pluginFile().string(),
                     fs::last_write_time(llvmTool("clang"), ignored).time_since_epoch().count())) +
                 ".o");
  if (job.plan || !isCurrent(object)) {
    Words options{"lock=" + sibling(object, "lock").string(), "root=" + root_.string(),
                  "list=" + sibling(object, "loops").string()};
    options.insert(options.end(), job.options.begin(), job.options.end());
    if (!unit.ownCompiler.empty())
      options.push_back("instead-of=" + unit.ownCompiler);
    if (!unit.bitcode.empty())
      options.push_back("crate=" + fileInLock(job.unit));
    if (project_.onlyListed && own_[job.unit].empty())
      options.emplace_back("only-list");
    // Instructions without a source location are to be attributed to the line before them.
    // A file that is handed over has its warnings off already, but for one that -w would hide.
    Words more{unit.ownCompiler.empty() ? "-w" : "-Qunused-arguments",
               "-g0",
               "-gline-tables-only",
               "-gno-split-dwarf",
               "-mllvm",
               "-use-unknown-locations=Disable",
               "-c",
               "-o",
               object};
    const ScratchFolder modules;
    std::ranges::copy(fortran ? Words{"-module-dir", modules.path()}
                              : Words{"-gcolumn-info", "-fno-discard-value-names", "-fno-crash-diagnostics",
                                      "-MD", "-MT", "object", "-MF", sibling(object, "d")},
                      std::back_inserter(more));
    writeFile(sibling(object, "lock"), lock);
    if (job.plan) {
      writeFile(sibling(object, "plan"), plan);
      options.push_back("record=" + sibling(object, "plan").string());
      // For flang, a plain -g does not override an earlier level.
      more.insert(more.end(), {"-g2", "-fno-lto"});
      // Otherwise clang leaves out the fields of a class whose constructor is in another file.
      if (!fortran)
        more.insert(more.end(), {"-fstandalone-debug", "-fno-whole-program-vtables"});
    }
    std::ranges::copy(pluginFlags(options, fortran), std::back_inserter(more));
    compileAndNote(compilation.command(more, source), compilation, unit, object);
  }
  return {object, decodeListing(readFile(sibling(object, "loops")))};
}

Build Builder::link(const Objects &objects, bool withRuntime) const {
  Build build;
  for (const Binary &binary : project_.binaries)
    for (const fs::path &place : binary.places())
      build[place] = link(binary, objects, withRuntime);
  return build;
}

fs::path Builder::link(const Binary &binary, const Objects &objects, bool withRuntime) const {
  const CompilerCommand &link = binary.link;
  std::string contents = absl::StrCat(link.output().string(), withRuntime);
  for (const auto &[word, input] : binary.inputs)
    for (const Binary::Member &member : input.members)
      contents += member.unit ? objects[*member.unit].file.string() : "";
  const fs::path file = folder_ / (nameFor(contents) + ".binary");
  if (linked_.contains(file))
    return file;

  const std::set<std::size_t> unwanted = unwantedInLink(link.words);
  Words words;
  for (std::size_t at = 0; at < link.words.size(); ++at) {
    if (const auto input = binary.inputs.find(at); input != binary.inputs.end()) {
      words.push_back(!input->second.archive.empty()
                          ? archive(input->second, objects, sibling(file, std::to_string(at).c_str()))
                          : objects[input->second.members[0].unit.value_or(0)].file);
      at += link.words[at] == "-l" ? 1 : 0;
    } else if (!unwanted.contains(at)) {
      words.push_back(link.words[at]);
    }
  }
  const bool samplesItself = project_.hasRanks && std::ranges::count(words, "-shared") == 0;
  if (samplesItself)
    words.insert(words.end(), {"-u", recording::symbols::sampleSelf});
  if (withRuntime || samplesItself)
    words.insert(words.end(), {libraryFile("liblooptune-record.a"), "-pthread"});
  if (link.canLoadPluginAtLink() &&
      takesHints(identityOf({.directory = link.directory, .compiler = link.words[0]})))
    std::ranges::copy(pluginLinkFlags(), std::back_inserter(words));
  // The last -o counts.
  words.insert(words.end(), {"-w", "-o", file});
  fs::remove(file);
  run(words, link.directory, link.output());
  linked_.insert(file);
  return file;
}

fs::path Builder::archive(const Binary::Input &input, const Objects &objects, const fs::path &stem) const {
  const fs::path file = stem.string() + ".a";
  Words command{llvmTool("llvm-ar"), "qcs", file};
  for (const Binary::Member &member : input.members) {
    command.push_back(member.unit ? objects[*member.unit].file
                                  : folder_ / (nameFor(member.bytes) + ".member"));
    if (!member.unit)
      writeFile(command.back(), member.bytes);
  }
  fs::remove(file);
  run(command, {}, file);
  return file;
}

const ListedLoop *Builder::loopOf(const LockEntry &entry) const {
  for (auto [each, last] = byCode_.equal_range(entry.loop.code); each != last; ++each)
    if (const ListedLoop &loop = loops_.at(each->second);
        loop.identity.isMeantBy(entry.loop, loop.internal) && entry.isFor(loop.target) &&
        loop.llvm == entry.llvm)
      return &loop;
  return nullptr;
}

std::map<Mark, std::string> Builder::withheldIn(const Objects &objects) {
  std::map<Mark, std::string> reasons;
  for (const Object &object : objects)
    for (const auto &[mark, reason] : object.listing.withheld)
      reasons[std::stoul(mark)] = reason;
  return reasons;
}

std::map<Mark, std::string> Builder::limitedIn(const Objects &objects) {
  std::map<Mark, std::string> reasons = withheldIn(objects);
  for (const Object &object : objects)
    for (const auto &[mark, reason] : object.listing.spared)
      reasons.emplace(std::stoul(mark), reason);
  return reasons;
}

std::string Builder::stamp() const {
  std::string all = digestOfFile(pluginFile());
  for (const Object &object : plain_)
    absl::StrAppend(&all, object.file.string(), digestOfFile(object.file));
  return nameFor(all);
}

bool Builder::isUpToDate() const {
  return std::ranges::all_of(plain_, isCurrent, &Object::file) &&
         std::ranges::all_of(project_.units, [](const Unit &unit) {
           return unit.bitcode.empty() || isCurrent(unit.bitcode);
         });
}

void Builder::tidy() const {
  std::set<fs::path> kept(own_.begin(), own_.end());
  for (const Object &object : plain_)
    kept.insert(object.file);
  for (const Unit &unit : project_.units)
    kept.insert(sibling(unit.bitcode, "o"));
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder_, ignored))
    if (!kept.contains(sibling(entry, "o")))
      fs::remove_all(entry, ignored);
  linked_.clear();
}

} // namespace looptune
