#include "client/cli/driver.h"

#include "client/cc/compiler_command.h"
#include "client/cli/exit.h"
#include "client/cli/files.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <map>

namespace looptune {
namespace {

namespace fs = std::filesystem;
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

bool isUnmodelled(std::string_view flag) {
  return startsWithAny(flag, {"-fsanitize=", "-fprofile-instrument", "-fprofile-sample-use", "-fprofile-arcs",
                              "-flto=", "-mcmodel=", "-fpass-plugin=", "-fexperimental-loop-fusion",
                              "-fmerge-functions", "-fsplit-machine-functions", "-fbasic-block-sections",
                              "-fxray-instrument", "-finstrument-function", "-pg"});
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
  static const std::map<std::string, Options::Level> levels{
      {"-O0", Options::O0}, {"-O", Options::O1},  {"-O1", Options::O1},
      {"-Og", Options::O1}, {"-O2", Options::O2}, {"-O3", Options::O3},
      {"-Os", Options::OS}, {"-Oz", Options::OZ}, {"-Ofast", Options::O3}};
  Options options;
  options.set_level(Options::O0);
  options.set_no_loop_vectorize(true);
  options.set_no_slp_vectorize(true);
  std::optional<bool> unroll;
  for (std::size_t at = 0; at < frontend.size(); ++at) {
    const std::string &flag = frontend[at];
    const std::string &next = frontend[std::min(at + 1, frontend.size() - 1)];
    absl::string_view value = flag;
    if (const auto level = levels.find(flag); level != levels.end())
      options.set_level(level->second);
    else if (flag == "-target-cpu")
      options.set_cpu(next);
    else if (flag == "-tune-cpu")
      options.set_tune_cpu(next);
    else if (flag == "-target-feature")
      options.add_features(next);
    else if (flag == "-mllvm")
      options.add_llvm_options(frontend[at = std::min(at + 1, frontend.size() - 1)]);
    else if (flag == "-vectorize-loops")
      options.set_no_loop_vectorize(false);
    else if (flag == "-vectorize-slp")
      options.set_no_slp_vectorize(false);
    else if (flag == "-funroll-loops" || flag == "-fno-unroll-loops")
      unroll = flag == "-funroll-loops";
    else if (flag == "-floop-interchange")
      options.set_loop_interchange(true);
    else if (absl::ConsumePrefix(&value, "-fveclib="))
      options.set_vector_library(std::string(value));
    else if (absl::ConsumePrefix(&value, "-ffp-contract="))
      options.set_fuse_across_statements(value == "fast");
    else if (unsigned bytes = 0;
             absl::ConsumePrefix(&value, "-falign-loops=") && absl::SimpleAtoi(value, &bytes))
      options.set_loop_alignment(bytes);
    else if (isUnmodelled(flag) || (flag == "-mrelocation-model" && next != "pic"))
      notes.push_back(absl::StrCat(flag == "-mrelocation-model" ? "-fno-pic" : flag,
                                   " is not modelled, so the code timed may differ from your build's"));
  }
  options.set_no_unroll(!unroll.value_or(options.level() != Options::O1));
  return options;
}

Options optionsOf(const Compilation &compilation, Words &notes) {
  Process plan(compilation.command({"-###", "-w", "-c"}, compilation.file), compilation.directory);
  return optionsOf(frontendIn(plan.wait().errors), notes);
}

CompiledFile::CompiledFile(Compilation compilation, const Words &links)
    : compilation(std::move(compilation)), bytes(readFile(this->compilation.file)) {
  Compilation &build = this->compilation;
  if (!compile()) {
    build.notes.push_back(absl::StrCat(
        "your build's compiler, ", build.compiler, ", is not ", isFortran(build.file) ? "flang" : "clang",
        " 22; the answer holds for ", defaultCompiler(build.file), " with its flags"));
    build.compiler = defaultCompiler(build.file);
    compile();
  }
  *kernel.mutable_options() = optionsOf(frontend, build.notes);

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
      if (isFortran(file) != isFortran(build.file))
        other = Compilation(file, {.flags = Words{"-O3"}});
      Process compiler(other.command(more, file), build.directory);
      contents = outputOf(compiler, file, build);
    }
    kernel.add_objects(std::move(contents));
  }
}

/// False if the compiler is not clang 22 and another may be tried.
bool CompiledFile::compile() {
  const bool isDefault = compilation.compiler == defaultCompiler(compilation.file);
  const bool ir = isIr(compilation.file);
  std::optional<Process> plan;
  try {
    plan.emplace(ir ? compilation.command({"-###", "-w", "-c", "-x", "c"}, "/dev/null")
                    : compilation.command({"-###", "-w", "-c"}, compilation.file),
                 compilation.directory);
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
      toBitcode.emplace(compilation.command(more, compilation.file), compilation.directory);
    }
    if (!ir && !toBitcode)
      toBitcode.emplace(
          compilation.command({"-w", "-g", "-gcolumn-info", "-fstandalone-debug", "-fno-lto", "-Xclang",
                               "-disable-llvm-passes", "-emit-llvm", "-c", "-o", "-"},
                              compilation.file),
          compilation.directory);
  };
  if (isDefault)
    startCompile();
  const Process::Result planned = plan->wait();
  if (!isDefault && planned.errors.find("lang version 22.") == std::string::npos)
    return false;
  startCompile();
  kernel.set_module(toBitcode ? outputOf(*toBitcode, compilation.file, compilation) : bytes);

  frontend = frontendIn(planned.errors);
  if (planned.status != 0 || (frontend.empty() && ir))
    throw CommandError("the compiler refuses the flags:\n" + planned.errors);
  if (frontend.empty())
    throw CommandError(
        shortPath(compilation.file) +
        " is not C, C++, Fortran, .ll or .bc by its name; name its language after --, as in -x c");
  return true;
}

} // namespace looptune
