// The protocol between `looptune` and looptune-edit, which reads a Request as JSON on standard input and
// writes a list of Outcomes on standard output.
#pragma once

#include <nlohmann/json.hpp>

namespace looptune::edit {

struct Wish {
  /// Where debug information puts the loop.
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
  /// The pragma lines to write. An empty list removes the hint.
  std::vector<std::string> pragmas;
  std::vector<std::string> comments;
  /// Set if LLVM would wrongly warn that it did not apply the hint.
  bool silenceWarning = false;
  /// When IR is edited, these are the loop's name and the hint in LLVM's spelling.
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
  /// The byte offset of the wish's loop in `file`.
  std::size_t offset = 0;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Wish, file, line, column, pragmas, comments, silenceWarning, loop,
                                   metadata)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, command, wishes, replaceOwn, ir)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ByteEdit, offset, length, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, refusal, file, edits, offset)

} // namespace looptune::edit
