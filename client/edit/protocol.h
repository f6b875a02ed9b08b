// Between `looptune` and looptune-edit: a Request as JSON on standard input, a list of Outcomes on standard
// output.
#pragma once

#include <nlohmann/json.hpp>

namespace looptune::edit {

struct Wish {
  /// Where debug information puts the loop.
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
  /// Whole lines, or none to take a hint away.
  std::vector<std::string> pragmas;
  std::vector<std::string> comments;
  /// LLVM will wrongly warn that it did not apply the hint.
  bool silenceWarning = false;
  /// For IR: the loop's name, and the hint in LLVM's spelling.
  std::string loop;
  std::string metadata;
};

struct Request {
  /// The compiler's `-cc1` command.
  std::vector<std::string> command;
  std::vector<Wish> wishes;
  /// Whether an earlier pragma of looptune's may be replaced.
  bool replaceOwn = false;
  /// If set, the file of IR to edit. The output is then that file's new contents.
  std::string ir;
};

struct ByteEdit {
  std::size_t offset = 0;
  std::size_t length = 0;
  std::string text;

  bool operator==(const ByteEdit &) const = default;
};

/// With neither edits nor a refusal, the loop's function has looptune's pragma already.
struct Outcome {
  std::string refusal;
  std::string file;
  std::vector<ByteEdit> edits;
  /// Of the wish's place in `file`.
  std::size_t offset = 0;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Wish, file, line, column, pragmas, comments, silenceWarning, loop,
                                   metadata)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, command, wishes, replaceOwn, ir)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ByteEdit, offset, length, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, refusal, file, edits, offset)

} // namespace looptune::edit
