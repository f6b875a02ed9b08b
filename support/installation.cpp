#include "support/installation.h"

#include "support/target/target.h"

#include <fstream>
#include <map>
#include <sys/utsname.h>

namespace looptune {

namespace fs = std::filesystem;

fs::path siblingExecutable(std::string_view name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

fs::path libraryFile(std::string_view name) {
  return siblingExecutable("").parent_path().parent_path() / "lib" / name;
}

std::string llvmTool(const char *name) {
  return std::string(LOOPTUNE_LLVM_TOOLS "/") + name;
}

std::string cpuModel() {
  std::map<std::string, std::string> fields;
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line) && !line.empty();)
    if (const std::size_t colon = line.find(": "); colon != std::string::npos)
      fields[line.substr(0, line.find_first_of("\t:"))] =
          line.substr(colon + 2, line.find_last_not_of(' ') - colon - 1);
  return fields[hostTarget.models.nameField] + " (family " + fields[hostTarget.models.familyField] +
         ", model " + fields[hostTarget.models.modelField] + ")";
}

std::string hostName() {
  utsname system{};
  uname(&system);
  return static_cast<const char *>(system.nodename);
}

} // namespace looptune
