#include "client/program/archive.h"

#include "client/cli/exit.h"
#include "client/cli/files.h"

#include <absl/strings/numbers.h>

#include <ar.h>
#include <cstring>

namespace looptune {

std::vector<ArchiveMember> readArchive(const std::filesystem::path &file) {
  const std::string bytes = readFile(file);
  const bool thin = bytes.starts_with("!<thin>\n");
  std::vector<ArchiveMember> members;
  std::string longNames;
  const auto require = [&](bool condition) {
    if (!condition)
      throw CommandError(shortPath(file) + " is a damaged archive");
  };
  for (std::size_t at = SARMAG; (thin || bytes.starts_with(ARMAG)) && at + sizeof(ar_hdr) <= bytes.size();
       at += at % 2) {
    ar_hdr header{};
    std::memcpy(&header, &bytes[at], sizeof header);
    at += sizeof header;
    std::string name(std::data(header.ar_name), sizeof header.ar_name);
    std::size_t size = 0;
    require(absl::SimpleAtoi(std::string(std::data(header.ar_size), sizeof header.ar_size), &size));
    const bool isTable = name[0] == '/' && !std::isdigit(static_cast<unsigned char>(name[1]));
    size = thin && !isTable ? 0 : size;
    require(size <= bytes.size() - at);
    std::string contents = bytes.substr(at, size);
    at += size;
    if (name.starts_with("//"))
      longNames = std::move(contents);
    else if (!isTable) {
      std::size_t offset = 0;
      require(name[0] != '/' ||
              (absl::SimpleAtoi(name.substr(1, name.find(' ') - 1), &offset) && offset < longNames.size()));
      name = name[0] == '/' ? longNames.substr(offset, longNames.find("/\n", offset) - offset)
                            : name.substr(0, name.find('/'));
      members.push_back({std::filesystem::path(name).filename(),
                         thin ? readFile(file.parent_path() / name) : std::move(contents)});
    }
  }
  return members;
}

} // namespace looptune
