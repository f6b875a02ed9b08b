// usage: generate-manual ROOT FOLDER
// Writes the completions, the man page and the two references of the project at ROOT into FOLDER.
#include "client/cli/command_line.h"
#include "packaging/generate/generators.h"
#include "support/files.h"

#include <absl/strings/str_replace.h>

#include <iostream>

int main(int argc, char **argv) try {
  using namespace looptune;
  const Words arguments(argv + 1, argv + argc);
  const fs::path root = arguments.at(0);
  const fs::path folder = arguments.at(1);
  const fs::path templates = root / "packaging" / "templates";
  const auto fill = [&](const char *name, const std::string &body) {
    writeFile(folder / name, absl::StrReplaceAll(readFile(templates / name), {{"@GENERATED@\n", body}}));
  };
  const CommandHelp top = describeCommands();
  fs::create_directories(folder);
  fill("looptune.bash", bashCompletion(top));
  fill("looptune.zsh", zshCompletion(top));
  fill("looptune.1", manSections(top));
  fill("refusals.md", refusalTables(root / "passes"));
  writeFile(folder / "hints.md", hintReference(readFile(templates / "hints.md")));
  return 0;
} catch (const std::exception &error) {
  std::cerr << "generate-manual: " << error.what() << "\n";
  return 1;
}
