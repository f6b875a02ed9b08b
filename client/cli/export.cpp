#include "client/cli/export.h"

#include "proto/validation.h"
#include "support/command_error.h"
#include "support/limits.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/util/json_util.h>
#include <nlohmann/json.hpp>

namespace looptune {
namespace {

constexpr const char *format = "looptune-export";
constexpr unsigned version = 1;

nlohmann::json headOf(std::string_view text) {
  constexpr std::size_t longestHead = 1000;
  return nlohmann::json::parse(text.substr(0, std::min(text.find('\n'), longestHead)), nullptr, false);
}

} // namespace

void ExportWriter::add(const v1::StoredAnswer &answer) {
  if (hasUnknownFields(answer))
    throw CommandError("the daemon is newer than this command, which would not export all that it has; use "
                       "its own looptune");
  std::string line;
  if (const auto status = google::protobuf::util::MessageToJsonString(answer, &line); !status.ok())
    throw CommandError("cannot write " + answer.key() + " as JSON: " + status.ToString());
  absl::StrAppend(&lines_, line, "\n");
  ++count_;
}

std::string ExportWriter::text() const {
  return nlohmann::ordered_json{{"format", format}, {"version", version}, {"answers", count_}}.dump() + "\n" +
         lines_;
}

bool isExport(std::string_view text) {
  const nlohmann::json head = headOf(text);
  return head.contains("format") && head["format"] == format;
}

std::vector<v1::StoredAnswers> parseExport(std::string_view text, const std::string &name) {
  nlohmann::json head = headOf(text);
  if (!isExport(text) || !head["version"].is_number_unsigned() || !head["answers"].is_number_unsigned())
    throw CommandError(name + ":1: it is not what `looptune db export` writes");
  if (head["version"] > version)
    throw CommandError(absl::StrCat(name, ":1: it has version ", head["version"].dump(),
                                    ", from a newer looptune; this one reads up to ", version));

  std::vector<v1::StoredAnswers> batches;
  std::size_t number = 0;
  std::size_t count = 0;
  std::size_t batchBytes = 0;
  for (const absl::string_view line : absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    if (++number == 1 || absl::StripAsciiWhitespace(line).empty())
      continue;
    if (batches.empty() || batchBytes > 4 * mebibyte) {
      batches.emplace_back();
      batchBytes = 0;
    }
    v1::StoredAnswer &answer = *batches.back().add_answers();
    const auto parsed = google::protobuf::util::JsonStringToMessage({line.data(), line.size()}, &answer);
    if (const std::string fault = parsed.ok() ? faultOf(answer) : parsed.message().as_string();
        !parsed.ok() || !fault.empty())
      throw CommandError(absl::StrCat(name, ":", number, ": ",
                                      fault.substr(0, std::min<std::size_t>(fault.find('\n'), 200)),
                                      "; nothing was imported"));
    batchBytes += line.size();
    ++count;
  }
  if (head["answers"] != count)
    throw CommandError(absl::StrCat(name, " has ", count, " answers, and its first line says ",
                                    head["answers"].dump(), "; nothing was imported"));
  return batches;
}

} // namespace looptune
