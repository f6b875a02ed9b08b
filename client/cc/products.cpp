#include "client/cc/products.h"

#include <absl/strings/str_split.h>
#include <llvm/Support/MemoryBuffer.h>

#include <algorithm>
#include <ar.h>
#include <charconv>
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

struct Section {
  std::string_view name;
  std::string_view bytes;
  bool isCode = false;
};

/// None if it is not an ELF file.
std::vector<Section> sectionsOf(const Bytes &bytes) {
  const auto header = bytes.all().starts_with(ELFMAG) ? bytes.at<Elf64_Ehdr>(0) : Elf64_Ehdr();
  const auto headerOf = [&](std::size_t index) {
    return bytes.at<Elf64_Shdr>(header.e_shoff + (index * sizeof(Elf64_Shdr)));
  };
  const auto contents = [&](const Elf64_Shdr &section) {
    return bytes.all().substr(std::min<std::size_t>(section.sh_offset, bytes.all().size()), section.sh_size);
  };
  const std::string_view names = contents(headerOf(header.e_shstrndx));
  std::vector<Section> sections;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr section = headerOf(index);
    const std::string_view name = names.substr(std::min<std::size_t>(section.sh_name, names.size()));
    sections.push_back(
        {name.substr(0, name.find('\0')), contents(section), (section.sh_flags & SHF_EXECINSTR) != 0});
  }
  return sections;
}

/// The paths of a thin archive's members, from its table of names. None for any other file.
Words thinMembersOf(const Bytes &bytes) {
  constexpr std::string_view thinMagic = "!<thin>\n";
  if (!bytes.all().starts_with(thinMagic))
    return {};
  // Only the tables of symbols and of names have contents, and they come first.
  for (std::size_t at = thinMagic.size(); at + sizeof(ar_hdr) <= bytes.all().size();) {
    const auto header = bytes.at<ar_hdr>(at);
    std::size_t size = 0;
    std::from_chars(std::begin(header.ar_size), std::end(header.ar_size), size);
    if (bytes.all().substr(at).starts_with("//"))
      return absl::StrSplit(std::string(bytes.all().substr(at + sizeof header, size)), "/\n");
    at += sizeof header + size + (size % 2);
  }
  return {};
}

bool isLinked(const Bytes &bytes) {
  return bytes.all().starts_with(ELFMAG) && bytes.at<Elf64_Ehdr>(0).e_type != ET_REL;
}

/// For a linked binary the digest covers only the code, since builds strip and patch the rest.
std::string digestOf(const fs::path &file) {
  const Bytes bytes(file);
  std::string digests;
  for (const Section &section : isLinked(bytes) ? sectionsOf(bytes) : std::vector<Section>())
    if (section.isCode)
      digests += nameFor(section.bytes);
  return nameFor(digests.empty() ? bytes.all() : digests);
}

} // namespace

void noteProducts(const fs::path &state, const CompilerCommand &command) {
  fs::create_directories(state / madeName);
  for (const fs::path &file : command.outputs())
    writeAtomically(state / madeName / nameFor(file.native()), digestOf(file));
}

bool isRemade(const std::vector<fs::path> &states, const fs::path &file) {
  std::error_code ignored;
  Words seen;
  for (const fs::path &state : states)
    if (const fs::path note = state / madeName / nameFor(file.native()); fs::exists(note, ignored))
      seen.push_back(readFile(note));
  return !seen.empty() && isRegularFile(file) && std::ranges::count(seen, digestOf(file)) == 0;
}

std::optional<BuildEvidence> evidenceIn(const fs::path &file) {
  const Bytes bytes(file);
  if (bytes.all().empty())
    return std::nullopt;
  std::string_view lines = bytes.all();
  if (isLinked(bytes)) {
    const std::vector<Section> sections = sectionsOf(bytes);
    const auto comment = std::ranges::find(sections, ".comment", &Section::name);
    if (comment == sections.end())
      return std::nullopt;
    lines = comment->bytes;
  }
  BuildEvidence evidence;
  evidence.read(lines);
  for (const std::string &member : thinMembersOf(bytes))
    evidence.read(Bytes(file.parent_path() / member).all());
  return evidence;
}

bool hasHints(const fs::path &file) {
  return evidenceIn(file).value_or(BuildEvidence()).hasHints();
}

bool mentions(const fs::path &file, std::string_view text) {
  return Bytes(file).all().find(text) != std::string_view::npos;
}

std::vector<fs::path> inputsOf(const CompilerCommand &link) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const std::size_t input : link.otherInputs)
    files.push_back(fs::weakly_canonical(link.fileOf(input), ignored));
  return files;
}

bool linksHints(const fs::path &state, const CompilerCommand &link) {
  const auto noteFor = [&](const fs::path &file) { return state / hintedName / nameFor(file.native()); };
  const bool hinted =
      hasHints(link.output()) || std::ranges::any_of(inputsOf(link), [&](const fs::path &input) {
        return hasHints(input) || isRegularFile(noteFor(input));
      });
  fs::create_directories(state / hintedName);
  if (hinted)
    writeFile(noteFor(link.output()), "");
  else
    fs::remove(noteFor(link.output()));
  return hinted;
}

} // namespace looptune
