#include "client/cli/report/findings.h"

#include "client/cli/report/plain_words.h"
#include "client/display/phrases.h"
#include "support/files.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

namespace looptune {
namespace {

using Json = nlohmann::ordered_json;

/// Compilers and SARIF have the same words.
const char *nameOf(Finding::Level level) {
  constexpr std::array names{"note", "warning", "error"};
  return names.at(static_cast<std::size_t>(level));
}

std::string asLines(const std::vector<Finding> &findings) {
  std::string text;
  for (const Finding &each : findings) {
    const v1::Place &place = each.place;
    std::string where = place.file().empty() ? "looptune" : shortPath(place.file());
    if (place.line() > 0)
      absl::StrAppend(&where, ":", place.line(), ":", std::max(place.column(), 1U));
    // A newline in a name would start a finding of its own.
    const auto add = [&](const char *level, const std::string &words) {
      text +=
          printable(absl::StrReplaceAll(absl::StrCat(where, ": ", level, ": ", words), {{"\n", "?"}})) + "\n";
    };
    add(nameOf(each.level), absl::StrCat(each.text, " [", each.rule, "]"));
    if (!each.remedy.empty())
      add("note", each.remedy);
  }
  return text;
}

std::string percentEncoded(const std::string &path) {
  std::string uri;
  for (const unsigned char byte : path)
    uri += absl::ascii_isalnum(byte) ||
                   std::string_view("/-._~").find(static_cast<char>(byte)) != std::string_view::npos
               ? std::string(1, static_cast<char>(byte))
               : absl::StrFormat("%%%02X", byte);
  return uri;
}

Json locationOf(const v1::Place &place) {
  const std::string path = shortPath(place.file());
  Json location{{"artifactLocation", path.starts_with('/')
                                         ? Json{{"uri", "file://" + percentEncoded(path)}}
                                         : Json{{"uri", percentEncoded(path)}, {"uriBaseId", "SRCROOT"}}}};
  if (place.line() > 0)
    location["region"]["startLine"] = place.line();
  if (place.line() > 0 && place.column() > 0)
    location["region"]["startColumn"] = place.column();
  return {{"physicalLocation", location}};
}

Json messageOf(const Finding &finding) {
  // Brackets could make a link of a name.
  return {{"text", absl::StrReplaceAll(finding.text + (finding.remedy.empty() ? "" : "; " + finding.remedy),
                                       {{"](", "\\]("}})}};
}

std::string asSarif(const std::vector<Finding> &findings) {
  Json results = Json::array();
  Json notifications = Json::array();
  std::set<std::string> ids;
  for (const Finding &each : findings) {
    // A result must have a place to be shown at.
    if (each.place.file().empty()) {
      notifications.push_back({{"level", nameOf(each.level)}, {"message", messageOf(each)}});
      continue;
    }
    ids.insert(each.rule);
    results.push_back({{"ruleId", each.rule},
                       {"level", nameOf(each.level)},
                       {"message", messageOf(each)},
                       {"locations", Json::array({locationOf(each.place)})}});
  }
  Json rules = Json::array();
  for (const std::string &id : ids)
    rules.push_back({{"id", id}});
  const std::string here = percentEncoded(fs::current_path() / "");
  const Json run{
      {"tool", {{"driver", {{"name", "looptune"}, {"version", LOOPTUNE_VERSION}, {"rules", rules}}}}},
      {"originalUriBaseIds", {{"SRCROOT", {{"uri", "file://" + here}}}}},
      {"invocations",
       Json::array({{{"executionSuccessful", true}, {"toolExecutionNotifications", notifications}}})},
      {"results", results}};
  return Json{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
              {"version", "2.1.0"},
              {"runs", Json::array({run})}}
             .dump(2, ' ', false, Json::error_handler_t::replace) +
         "\n";
}

void addFindings(const Nest &nest, bool all, std::vector<Finding> &findings) {
  const std::string what =
      absl::StrCat(nest.function, nest.share > 0 ? ", " + describeShare(nest.share) : "", ": ");
  if (nest.won) {
    Words parts{absl::StrCat(what, nest.gain ? describeFactor(nest.gain->estimate()) + " " : "",
                             "faster: ", describeChange(nest))};
    std::ranges::move(conditionsOf(nest), std::back_inserter(parts));
    parts.insert(parts.end(), nest.remarks.begin(), nest.remarks.end());
    findings.push_back({Finding::Level::Note, "faster", nest.place(), absl::StrJoin(parts, "; ")});
  }
  const std::string limit = describeLimit(nest);
  if (!limit.empty())
    findings.push_back({Finding::Level::Note, "near-limit", nest.place(), what + limit});
  if (all || limit.empty())
    for (const v1::Reason &reason : all ? nest.reasons : mainReasonsOf(nest))
      findings.push_back({reason.remedy().empty() ? Finding::Level::Note : Finding::Level::Warning,
                          reason.code(), reason.place(), what + reason.text(), reason.remedy()});
  for (const std::string &advice : nest.advice)
    findings.push_back({Finding::Level::Warning, "advice", nest.place(), what + advice});
}

} // namespace

std::vector<Finding> findingsOf(const Overview &overview, bool all) {
  std::vector<Finding> findings{
      {.rule = "result",
       .text = overview.result + (overview.bits.empty() ? "" : "; results: " + overview.bits)}};
  for (const Nest &nest : overview.nests)
    if (all || nest.won || !nest.minor)
      addFindings(nest, all, findings);
  for (const std::string &note : overview.notes)
    findings.push_back({.rule = "note", .text = std::string(absl::StripPrefix(note, "note: "))});
  return findings;
}

std::string formatFindings(const std::vector<Finding> &findings, const std::string &format) {
  return format == "sarif" ? asSarif(findings) : asLines(findings);
}

} // namespace looptune
