#include "client/toolchain/preprocessed.h"

#include "support/files.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>

#include <set>

namespace looptune {
namespace {

using llvm::StringRef;

struct Line {
  StringRef text;
  StringRef file;
  unsigned number = 0;
  bool isFromSystem = false;
};

/// The lines that are neither blank nor markers, such as `# 12 "a.h" 1 3`.
std::vector<Line> linesOf(StringRef text) {
  std::vector<Line> lines;
  Line next;
  for (const StringRef line : llvm::split(text, '\n')) {
    if (StringRef rest = line; rest.consume_front("# ") && !rest.consumeInteger(10, next.number)) {
      const auto [file, flags] = rest.ltrim().drop_front().rsplit('"');
      next.file = file;
      next.isFromSystem = flags.contains('3') && !file.starts_with('<');
      continue;
    }
    if (next.text = line; !line.trim().empty())
      lines.push_back(next);
    ++next.number;
  }
  return lines;
}

/// A marker writes a path as a string of C.
std::string unescaped(StringRef spelled) {
  std::string path;
  while (!spelled.empty()) {
    unsigned byte = 0;
    const bool isOctal = spelled.consume_front("\\") && !spelled.take_front(3).getAsInteger(8, byte);
    path.push_back(isOctal ? static_cast<char>(byte) : spelled.front());
    spelled = spelled.substr(isOctal ? 3 : 1);
  }
  return path;
}

bool isInWord(char letter) {
  return llvm::isAlnum(letter) || letter == '_';
}

std::vector<StringRef> wordsIn(StringRef text) {
  std::vector<StringRef> words;
  while (!(text = text.drop_until(isInWord)).empty()) {
    words.push_back(text.take_while(isInWord));
    text = text.substr(words.back().size());
  }
  return words;
}

std::vector<Line> linesIn(const std::vector<Line> &all, const fs::path &directory, const fs::path &file,
                          unsigned first, unsigned last) {
  std::map<StringRef, bool> isWanted;
  std::vector<Line> lines;
  for (const Line &line : all) {
    if (line.number < first || line.number > last)
      continue;
    if (!isWanted.contains(line.file))
      isWanted[line.file] = isSameFile(directory / unescaped(line.file), directory / file);
    if (isWanted[line.file])
      lines.push_back(line);
  }
  return lines;
}

/// The first macro that this text uses, directly or through others, and that the compilers define
/// differently. The system's headers give each compiler its own spelling of the same meaning.
std::string differingMacroIn(StringRef text, const Macros &own, const Macros &clangs,
                             std::set<std::string> &seen) {
  for (const StringRef word : wordsIn(text)) {
    if (word.starts_with("__has_"))
      return word.str();
    const auto ours = own.find(word);
    const auto theirs = clangs.find(word);
    const Macro one = ours == own.end() ? Macro() : ours->second;
    const Macro other = theirs == clangs.end() ? Macro() : theirs->second;
    if (one.isFromSystem || other.isFromSystem || !seen.insert(word.str()).second)
      continue;
    if (llvm::join(llvm::split(one.definitions, ' '), "") !=
        llvm::join(llvm::split(other.definitions, ' '), ""))
      return word.str();
    if (std::string inner = differingMacroIn(one.definitions, own, clangs, seen); !inner.empty())
      return inner;
  }
  return "";
}

} // namespace

Macros Preprocessed::macros() const {
  Macros macros;
  for (Line line : linesOf(text))
    if (line.text.consume_front("#define ")) {
      const StringRef name = line.text.take_while(isInWord);
      Macro &macro = macros[name.str()];
      macro.definitions.append(line.text.substr(name.size())).push_back('\n');
      macro.isFromSystem = line.isFromSystem;
    }
  return macros;
}

std::string Preprocessed::obstacleInPragmas() const {
  for (const Line &line : linesOf(text)) {
    const std::vector<StringRef> words = wordsIn(line.text.starts_with('#') ? line.text : "");
    if (words.size() > 2 && words[0] == "pragma" &&
        (words[1] == "scalar_storage_order" || (words[1] == "GCC" && words[2] == "optimize")))
      return unescaped(line.file) +
             " has a pragma for GCC's byte order or optimiser, which clang would ignore";
  }
  return "";
}

std::string Preprocessed::differenceInSource(const HandedCode &code, const Macros &own,
                                             const Macros &clangs) const {
  const std::vector<Line> all = linesOf(text);
  std::set<std::string> seen;
  for (const HandedCode::Function &function : code.functions) {
    const std::vector<Line> lines = linesIn(all, directory, function.file, 1, UINT_MAX);
    // A file that only clang reads is one of its own headers.
    if (std::ranges::all_of(lines, &Line::isFromSystem))
      continue;
    if (std::ranges::none_of(lines, [&](const Line &line) {
          return line.number >= function.firstLine && line.number <= function.lastLine;
        }))
      return "only clang sees the definition of " + llvm::demangle(function.symbol);
    const std::string source = readFile(directory / function.file);
    unsigned number = 0;
    for (const StringRef line : llvm::split(source, '\n')) {
      ++number;
      if (number < function.firstLine || number > function.lastLine)
        continue;
      if (const std::string macro = differingMacroIn(line, own, clangs, seen); !macro.empty())
        return llvm::demangle(function.symbol) + " uses " + macro +
               ", which the two compilers define differently";
    }
  }
  return "";
}

std::string Preprocessed::keepWhole(const HandedCode &code, const Words &attributes, bool cxx) {
  const std::vector<Line> all = linesOf(text);
  // In C an attribute may stand before the name, and in C++ after it. Later offsets are filled first.
  std::set<std::size_t, std::greater<>> offsets;
  for (const HandedCode::Function &function : code.functions) {
    if (!function.isEntry)
      continue;
    std::vector<std::size_t> found;
    for (const Line &line : linesIn(all, directory, function.file, function.firstLine, function.firstLine))
      for (const StringRef word : wordsIn(line.text))
        if (const std::size_t end = word.end() - text.data();
            word == function.name && StringRef(text).substr(end).ltrim().starts_with('('))
          found.push_back(cxx ? end : end - word.size());
    if (found.empty())
      return "the name of " + llvm::demangle(function.symbol) +
             " is not where its own compiler can be told of it";
    // C has no overloads, so there any others are calls.
    offsets.insert(found.begin(), cxx ? found.end() : found.begin() + 1);
  }
  for (const std::size_t offset : offsets)
    for (const std::string &attribute : attributes)
      text.insert(offset, cxx ? " [[gnu::" + attribute + "]] " : " __attribute__((" + attribute + ")) ");
  if (code.statics.empty())
    return "";
  text += "\n__attribute__((__used__)) static void looptune_shares_statics(void) {\n";
  for (const HandedCode::Static &each : code.statics)
    text += "  __asm__ __volatile__(\"\" : : \"r\"(&" + each.name + ") : \"memory\");\n";
  text += "}\n";
  return "";
}

} // namespace looptune
