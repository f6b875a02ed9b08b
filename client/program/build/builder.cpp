#include "client/program/build/builder.h"

#include "client/toolchain/flags.h"
#include "support/installation.h"
#include "support/llvm_release.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <thread>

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
bool isUpToDate(const fs::path &object, const fs::path &directory) {
  std::error_code error;
  const fs::file_time_type built = fs::last_write_time(sibling(object, "lock"), error);
  if (error || !fs::exists(sibling(object, "inputs")) || !fs::exists(object))
    return false;
  Words inputs = splitCommand(absl::StrReplaceAll(
      readFile(sibling(object, "inputs")), {{"\\\n", " "}, {"$$", "$"}, {"'", "\\'"}, {"\"", "\\\""}}));
  inputs.at(0) = pluginFile();
  return std::ranges::all_of(inputs, [&](const std::string &input) {
    return fs::last_write_time(directory / input, error) < built && !error;
  });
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

Builder Builder::start(const Project &project, const fs::path &root, const fs::path &folder) {
  Builder builder(project, root, folder);
  builder.compilePlain();
  return builder;
}

void Builder::compilePlain() {
  fs::create_directories(folder_);
  std::vector<Job> jobs;
  for (std::size_t unit = 0; unit < project_.units.size(); ++unit)
    jobs.push_back({unit});
  plain_ = compile(jobs);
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

Builder::Objects Builder::hinted(const Lock &lock, const std::set<Mark> &restricted) const {
  std::vector<Job> jobs;
  for (std::size_t unit = 0; unit < plain_.size(); ++unit) {
    Job job{unit};
    for (const LockEntry &entry : lock)
      if (const ListedLoop *loop = loopOf(entry); loop && lists(plain_[unit].listing, loop->mark))
        job.lock.push_back({entry.loop, loop->target, entry.llvm, entry.hint, entry.reassoc, entry.ivdep,
                            std::to_string(loop->mark)});
    for (const Mark mark : restricted)
      if (lists(plain_[unit].listing, mark))
        job.options.push_back("restrict=" + std::to_string(mark));
    if (!job.lock.empty() || !job.options.empty())
      jobs.push_back(std::move(job));
  }
  return compile(jobs);
}

Builder::Objects Builder::recording(const RecordingPlan &plan) const {
  std::vector<Job> jobs;
  for (std::size_t unit = 0; unit < plain_.size(); ++unit)
    if (std::ranges::any_of(plan.hot, [&](Mark mark) { return lists(plain_[unit].listing, mark); }))
      jobs.push_back({.unit = unit, .plan = &plan});
  return compile(jobs);
}

Builder::Objects Builder::compile(const std::vector<Job> &jobs) const {
  Objects objects = plain_;
  objects.resize(project_.units.size());
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> helpers;
  for (unsigned core = 0; core < std::max(std::thread::hardware_concurrency(), 1U); ++core)
    helpers.push_back(std::async(std::launch::async, [&] {
      for (std::size_t at = next++; at < jobs.size(); at = next++)
        objects[jobs[at].unit] = compile(jobs[at]);
    }));
  for (std::future<void> &helper : helpers)
    helper.get();
  return objects;
}

Builder::Object Builder::compile(const Job &job) const {
  const Unit &unit = project_.units[job.unit];
  const Compilation &compilation = unit.compilation;
  const bool fortran = isFortran(compilation.file);
  const std::string lock = formatLock(job.lock);
  const std::string plan = job.plan ? encodePlan(*job.plan) : "";
  std::error_code ignored;
  const fs::path object =
      folder_ /
      (nameFor(absl::StrCat(absl::StrJoin(compilation.command({root_, unit.output}, compilation.file), "\n"),
                            lock, plan, absl::StrJoin(job.options, " "),
                            fs::last_write_time(llvmTool("clang"), ignored).time_since_epoch().count())) +
       ".o");
  if (job.plan || !isUpToDate(object, compilation.directory)) {
    Words options{"lock=" + sibling(object, "lock").string(), "root=" + root_.string(),
                  "list=" + sibling(object, "loops").string()};
    options.insert(options.end(), job.options.begin(), job.options.end());
    // Instructions without a source location are to be attributed to the line before them.
    Words more{"-w",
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
    fs::remove(sibling(object, "inputs"));
    writeFile(sibling(object, "lock"), lock);
    if (job.plan) {
      writeFile(sibling(object, "plan"), plan);
      options.push_back("record=" + sibling(object, "plan").string());
      more.insert(more.end(), {"-g", "-fno-lto", fortran ? "-w" : "-fno-whole-program-vtables"});
    }
    std::ranges::copy(pluginFlags(options, fortran), std::back_inserter(more));
    run(compilation.command(more, compilation.file), compilation.directory, compilation.file);
    // flang writes no depfile, so the copy depends on the build's own object, which the build keeps fresh.
    writeFile(
        sibling(object, "inputs"),
        fortran
            ? "object: " + absl::StrReplaceAll(compilation.file.string(), {{" ", "\\ "}}) + " " +
                  (fs::exists(unit.output) ? absl::StrReplaceAll(unit.output.string(), {{" ", "\\ "}}) : "")
            : readFile(sibling(object, "d")));
  }
  return {object, decodeListing(readFile(sibling(object, "loops")))};
}

Build Builder::link(const Objects &objects, bool withRuntime) const {
  Build build;
  for (const Binary &binary : project_.binaries)
    build[binary.link.output()] = link(binary, objects, withRuntime);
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
  if (withRuntime)
    words.insert(words.end(), {libraryFile("liblooptune-record.a"), "-pthread"});
  if (link.canLoadPluginAtLink())
    std::ranges::copy(pluginLinkFlags(), std::back_inserter(words));
  // The last -o counts.
  words.insert(words.end(), {"-Qunused-arguments", "-w", "-o", file});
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
  std::string all;
  for (const Object &object : plain_)
    absl::StrAppend(&all, object.file.string(), fs::last_write_time(object.file).time_since_epoch().count());
  return nameFor(all);
}

void Builder::tidy() const {
  std::set<fs::path> kept;
  for (const Object &object : plain_)
    kept.insert(object.file);
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder_, ignored))
    if (!kept.contains(sibling(entry, "o")))
      fs::remove(entry, ignored);
  linked_.clear();
}

} // namespace looptune
