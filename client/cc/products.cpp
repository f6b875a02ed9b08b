#include "client/cc/products.h"

#include "passes/hint/settings.h"

#include <llvm/Support/MemoryBuffer.h>

#include <algorithm>
#include <cstring>
#include <elf.h>

namespace looptune {
namespace {

constexpr const char *madeName = "made";
constexpr const char *hintedName = "hinted";

/// A file's bytes, memory-mapped if the file is large. They are empty if it cannot be read.
class Bytes {
public:
  explicit Bytes(const fs::path &file) {
    if (isRegularFile(file))
      if (auto opened = llvm::MemoryBuffer::getFile(file.native(), false, false))
        buffer_ = std::move(*opened);
  }

  [[nodiscard]] std::string_view all() const { return buffer_ ? buffer_->getBuffer() : ""; }

  /// Reads a T at the offset. The result is all zeros if it would reach past the end.
  template <typename T>
  [[nodiscard]] T at(std::size_t offset) const {
    T value{};
    if (offset <= all().size() && sizeof value <= all().size() - offset)
      std::memcpy(&value, all().data() + offset, sizeof value);
    return value;
  }

private:
  std::unique_ptr<llvm::MemoryBuffer> buffer_;
};

/// For a linked binary the digest covers only the code, since builds strip and patch the rest.
std::string digestOf(const fs::path &file) {
  const Bytes bytes(file);
  const auto header = bytes.all().starts_with(ELFMAG) ? bytes.at<Elf64_Ehdr>(0) : Elf64_Ehdr();
  std::string digests;
  for (std::size_t index = 0; header.e_type != ET_REL && index < header.e_shnum; ++index)
    if (const auto section = bytes.at<Elf64_Shdr>(header.e_shoff + (index * sizeof(Elf64_Shdr)));
        (section.sh_flags & SHF_EXECINSTR) != 0 && section.sh_offset < bytes.all().size())
      digests += nameFor(bytes.all().substr(section.sh_offset, section.sh_size));
  return nameFor(digests.empty() ? bytes.all() : digests);
}

/// The files that a link names, or finds in its own -L folders.
std::vector<fs::path> inputsOf(const CompilerCommand &link) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const std::size_t input : link.otherInputs)
    files.push_back(fs::weakly_canonical(link.fileOf(input), ignored));
  return files;
}

} // namespace

void noteProducts(const fs::path &state, const CompilerCommand &command, bool hinted) {
  fs::create_directories(state / madeName);
  fs::create_directories(state / hintedName);
  for (const fs::path &file : command.outputs()) {
    const std::string name = nameFor(file.native());
    writeAtomically(state / madeName / name, digestOf(file));
    if (hinted)
      writeAtomically(state / hintedName / name, file.native());
    else
      fs::remove(state / hintedName / name);
  }
}

bool isRemade(const std::vector<fs::path> &states, const fs::path &file) {
  std::error_code ignored;
  Words seen;
  for (const fs::path &state : states)
    if (const fs::path note = state / madeName / nameFor(file.native()); fs::exists(note, ignored))
      seen.push_back(readFile(note));
  return !seen.empty() && isRegularFile(file) && std::ranges::count(seen, digestOf(file)) == 0;
}

bool linksHints(const fs::path &state, const CompilerCommand &link) {
  std::set<fs::path> hinted;
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(state / hintedName, ignored))
    if (!entry.path().has_extension())
      hinted.emplace(Bytes(entry).all());
  return std::ranges::any_of(inputsOf(link), [&](const fs::path &input) {
    const Bytes archive(input.extension() == ".a" ? input : "");
    // An archive ends the name of each member with a slash.
    return hinted.contains(input) || std::ranges::any_of(hinted, [&](const fs::path &object) {
             return archive.all().find(object.filename().native() + "/") != std::string_view::npos;
           });
  });
}

bool awaitsPlugin(const CompilerCommand &link) {
  return std::ranges::any_of(inputsOf(link), [](const fs::path &input) {
    return Bytes(input).all().find(awaitsLinkerPlugin) != std::string_view::npos;
  });
}

} // namespace looptune
