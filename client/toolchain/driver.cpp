#include "client/toolchain/driver.h"

#include "client/toolchain/compiler_command.h"
#include "client/toolchain/crate_code.h"
#include "client/toolchain/flags.h"
#include "client/toolchain/rustc_flags.h"
#include "support/command_error.h"
#include "support/llvm_release.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <map>

namespace looptune {
namespace {

using Options = v1::CompileOptions;

std::string outputOf(Process &compiler, const fs::path &source, const Compilation &build) {
  Process::Result result = compiler.wait();
  if (result.status != 0)
    throw CommandError(
        absl::StrCat(shortPath(source), " does not compile",
                     build.origin.starts_with('/') ? " with the flags from " + shortPath(build.origin) : "",
                     ":\n", absl::StripTrailingAsciiWhitespace(result.errors)));
  return std::move(result.output);
}

Words frontendIn(const std::string &plan) {
  Words frontend;
  for (const absl::string_view line : absl::StrSplit(plan, '\n'))
    if (line.find(" \"-cc1\" ") != absl::string_view::npos ||
        line.find(" \"-fc1\" ") != absl::string_view::npos)
      frontend = splitCommand({line.data(), line.size()});
  return frontend;
}

} // namespace

Options optionsOf(const Words &frontend, Words &notes) {
  using namespace option;
  static const std::map<std::string, Options::Level> levels{
      {"0", Options::O0}, {"1", Options::O1}, {"g", Options::O1}, {"2", Options::O2},
      {"3", Options::O3}, {"s", Options::OS}, {"z", Options::OZ}};
  Options options;
  options.set_level(Options::O0);
  options.set_no_loop_vectorize(true);
  options.set_no_slp_vectorize(true);
  std::optional<bool> unroll;
  for (const Argument &flag : parseArguments(frontend, 0, true)) {
    const std::string value = flag.value();
    if (const auto level = levels.find(levelOf(flag)); flag.is({OPT_O_Group}))
      options.set_level(level == levels.end() ? Options::O3 : level->second);
    else if (flag.is({OPT_target_cpu}))
      options.set_cpu(value);
    else if (flag.is({OPT_tune_cpu}))
      options.set_tune_cpu(value);
    else if (flag.is({OPT_target_feature}))
      options.add_features(value);
    else if (flag.is({OPT_mllvm}))
      options.add_llvm_options(value);
    else if (flag.is({OPT_vectorize_loops}))
      options.set_no_loop_vectorize(false);
    else if (flag.is({OPT_vectorize_slp}))
      options.set_no_slp_vectorize(false);
    else if (flag.is({OPT_funroll_loops, OPT_fno_unroll_loops}))
      unroll = flag.is({OPT_funroll_loops});
    else if (flag.is({OPT_floop_interchange}))
      options.set_loop_interchange(true);
    else if (flag.is({OPT_fveclib}))
      options.set_vector_library(value);
    else if (flag.is({OPT_ffp_contract}))
      options.set_fuse_across_statements(value == "fast");
    else if (unsigned bytes = 0; flag.is({OPT_falign_loops_EQ}) && absl::SimpleAtoi(value, &bytes))
      options.set_loop_alignment(bytes);
    else if (flag.has(Unmodelled) || (flag.is({OPT_mrelocation_model}) && value != "pic"))
      notes.push_back((flag.has(Unmodelled) ? frontend[flag.at] : "-fno-pic") +
                      " is not modelled, so the code timed may differ from your build's");
  }
  options.set_no_unroll(!unroll.value_or(options.level() != Options::O1));
  return options;
}

Options optionsOf(const Compilation &compilation, Words &notes) {
  // The options for a crate's bitcode are those that its flags would give any other language.
  const Words plan = isRust(compilation.file)
                         ? compilation.command({"-###", "-w", "-c", "-x", "c"}, "/dev/null")
                         : compilation.command({"-###", "-w", "-c"}, compilation.file);
  return optionsOf(frontendIn(runProcess({plan, compilation.directory}).errors), notes);
}

CompiledFile CompiledFile::make(const Compilation &compilation, const Words &links) {
  CompiledFile compiled{.compilation = compilation, .bytes = readFile(compilation.file)};
  if (isRust(compilation.file))
    compiled.compileRust();
  else
    compiled.compileWithClang();
  compiled.link(links);
  return compiled;
}

void CompiledFile::compileRust() {
  const HandOver handOver = translate(compilation, identifyCompiler(compilation.compiler));
  if (!handOver.obstacle.empty())
    throw CommandError(shortPath(compilation.file) + " cannot be tuned: " + handOver.obstacle);
  const ScratchFolder scratch;
  compileCrate(compilation, CrateForm::Study, scratch.path() / "crate.bc");
  kernel.set_module(readFile(scratch.path() / "crate.bc"));
  *kernel.mutable_options() = optionsOf(handOver.compilation, compilation.notes);
}

void CompiledFile::compileWithClang() {
  Compilation &build = compilation;
  if (!compile()) {
    build.notes.push_back(absl::StrCat(
        "your build's compiler, ", build.compiler, ", is not ", isFortran(build.file) ? "flang" : "clang",
        " " LOOPTUNE_LLVM_MAJOR "; the answer holds for ", defaultCompiler(build.file), " with its flags"));
    build.compiler = defaultCompiler(build.file);
    compile();
  }
  *kernel.mutable_options() = optionsOf(frontend, build.notes);
}

void CompiledFile::link(const Words &links) {
  const Compilation &build = compilation;
  for (const std::string &link : links) {
    const fs::path file = fs::absolute(link);
    std::string contents = readFile(file);
    if (file.extension() == ".so")
      throw CommandError("--link " + link +
                         ": a shared library cannot be linked; give its sources, objects or static library");
    if (file.extension() != ".o" && file.extension() != ".a") {
      Compilation other = build;
      if ((file.extension() == ".c") != (build.file.extension() == ".c"))
        std::erase_if(other.flags, [](const std::string &flag) { return flag.starts_with("-std="); });
      const ScratchFolder modules;
      Words more{"-w", "-c", "-fPIC", "-fno-lto", "-g0", "-o", "-"};
      if (isFortran(file))
        more.insert(more.end(), {"-module-dir", modules.path()});
      if (isRust(file))
        throw CommandError("--link " + link + ": give the static library that rustc makes of it");
      if (isFortran(file) != isFortran(build.file) || isRust(build.file))
        other = Compilation::find(file, {.flags = Words{"-O3"}});
      Process compiler = Process::start({other.command(more, file), build.directory});
      contents = outputOf(compiler, file, build);
    }
    kernel.add_objects(std::move(contents));
  }
}

/// Returns false if the build's compiler is missing or of another release, so that the default must be used.
bool CompiledFile::compile() {
  const bool isDefault = compilation.compiler == defaultCompiler(compilation.file);
  const bool ir = isIr(compilation.file);
  std::optional<Process> plan;
  try {
    plan.emplace(ir ? Process::start({compilation.command({"-###", "-w", "-c", "-x", "c"}, "/dev/null"),
                                      compilation.directory})
                    : compilation.start({"-###", "-w", "-c"}));
  } catch (const CommandError &) {
    if (isDefault)
      throw;
    return false;
  }
  // Most of a compile is the compiler's start, so the two run side by side if it is known to be clang.
  // Warnings are off: -Werror may come with flags that only GCC knows.
  std::optional<ScratchFolder> modules;
  std::optional<Process> toBitcode;
  const auto startCompile = [&] {
    if (isFortran(compilation.file) && !toBitcode) {
      Words more = pluginFlags({"dump=-"}, true);
      more.insert(more.end(),
                  {"-w", "-g", "-fno-lto", "-module-dir", modules.emplace().path(), "-c", "-o", "/dev/null"});
      toBitcode.emplace(compilation.start(more));
    }
    if (!ir && !toBitcode)
      toBitcode.emplace(
          compilation.start({"-w", "-g", "-gcolumn-info", "-fstandalone-debug", "-fno-lto", "-Xclang",
                             "-disable-llvm-passes", "-emit-llvm", "-c", "-o", "-"}));
  };
  if (isDefault)
    startCompile();
  const Process::Result planned = plan->wait();
  if (!isDefault &&
      planned.errors.find(release::versionLead + std::string(LOOPTUNE_LLVM_MAJOR ".")) == std::string::npos)
    return false;
  startCompile();
  kernel.set_module(toBitcode ? outputOf(*toBitcode, compilation.file, compilation) : bytes);

  frontend = frontendIn(planned.errors);
  if (planned.status != 0 || (frontend.empty() && ir))
    throw CommandError("the compiler refuses the flags:\n" + planned.errors);
  if (frontend.empty())
    throw CommandError(
        shortPath(compilation.file) +
        " is not C, C++, Fortran, Rust, .ll or .bc by its name; name its language after --, as in -x c");
  return true;
}

Words nativeFeatureFlags() {
  Words flags;
  Words ignored;
  const Options native =
      optionsOf(Compilation{"/dev/null", {}, release::clang, {"-march=native", "-x", "c"}}, ignored);
  for (const std::string &feature : native.features())
    if (const std::string flag = (feature.starts_with('+') ? "-m" : "-mno-") + feature.substr(1);
        parseArguments({flag}, 0).at(0).is({option::OPT_m_x86_Features_Group}))
      flags.push_back(flag);
  return flags;
}

v1::Compilation encode(const Compilation &compilation) {
  v1::Compilation out;
  out.set_compiler(compilation.compiler);
  out.mutable_flags()->Add(compilation.flags.begin(), compilation.flags.end());
  out.set_origin(compilation.origin);
  return out;
}

} // namespace looptune
