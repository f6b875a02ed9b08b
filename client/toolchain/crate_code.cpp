#include "client/toolchain/crate_code.h"

#include "client/toolchain/rustc_flags.h"
#include "support/command_error.h"
#include "support/installation.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

namespace looptune {
namespace {

void require(const Process::Result &result, const std::string &failure) {
  if (result.status != 0)
    throw CommandError(failure + ":\n" + llvm::StringRef(result.errors).rtrim().str());
}

Words flagsFor(const Compilation &crate, CrateForm form, const fs::path &scratch) {
  Words flags = crate.crateFlags;
  llvm::append_range(flags, crate.flags);
  if (form == CrateForm::Own && !rustcValue(flags, "-Cincremental").empty())
    flags.push_back("-Cincremental=" + (scratch / "incremental").string());
  if (form == CrateForm::Study)
    flags.insert(flags.end(), {"-Cdebuginfo=2", "-Clink-dead-code", "-Clto=off"});
  if (form != CrateForm::Own) {
    flags = askForBitcode(std::move(flags));
    // Values keep their names only if this output is asked for.
    flags.emplace_back("--emit=llvm-bc");
    if (!isSwitchedOn(flags, "-Cdebuginfo"))
      flags.emplace_back("-Cdebuginfo=line-tables-only");
  }
  // Nothing is linked, and the files that would have been are kept.
  flags.insert(flags.end(), {"--emit=link,dep-info=" + (scratch / "inputs").string(), "-Csave-temps",
                             "-Clinker=true", "--out-dir=" + scratch.string()});
  return flags;
}

} // namespace

bool isCodeOfCrate(const fs::path &file) {
  return file.native().ends_with(".rcgu.o");
}

void joinBitcode(const Words &files, const fs::path &joined) {
  if (files.size() == 1 && readFile(files[0]).starts_with("BC")) {
    fs::copy_file(files[0], joined, fs::copy_options::overwrite_existing);
    return;
  }
  Words command{llvmTool("llvm-link"), "-o", joined};
  llvm::append_range(command, files);
  require(runProcess({command}), "rustc has left no bitcode that looptune can read");
}

std::vector<fs::path> compileCrate(const Compilation &crate, CrateForm form, const fs::path &output) {
  const ScratchFolder scratch;
  Words command = flagsFor(crate, form, scratch.path());
  command.insert(command.begin(), crate.compiler);
  require(runProcess({command, crate.directory, crate.environment}),
          shortPath(crate.file) + " does not compile");

  Words files;
  for (const fs::directory_entry &entry : fs::directory_iterator(scratch.path()))
    if (isCodeOfCrate(entry))
      files.push_back(entry.path());
  llvm::sort(files);
  if (form == CrateForm::Own) {
    files.insert(files.begin(), {"ld", "-r", "-o", output});
    require(runProcess({files}), "cannot join the objects of " + shortPath(crate.file));
  } else {
    joinBitcode(files, output);
  }
  const std::string rules = readFile(scratch.path() / "inputs");
  std::vector<fs::path> inputs;
  for (const Words rule = wordsOfMakeRule(rules.substr(0, rules.find('\n')));
       const std::string &word : llvm::drop_begin(rule))
    inputs.push_back(crate.directory / word);
  return inputs;
}

std::vector<fs::path> dependenciesOf(const Compilation &crate) {
  std::vector<fs::path> files;
  for (const std::string &value : rustcValues(crate.crateFlags, "--extern"))
    if (const llvm::StringRef file = llvm::StringRef(value).split('=').second; !file.empty())
      files.push_back(crate.directory / file.str());
  return files;
}

} // namespace looptune
