// Lays an Overview out as text, and chooses the format of a report.
#include "client/cli/report/findings.h"
#include "client/cli/report/plain_words.h"
#include "client/cli/report/text_writer.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

namespace looptune {
namespace {

/// A nest with a dozen arrays has a page of tests.
std::string abridged(const std::string &condition) {
  constexpr std::size_t longest = 200;
  const std::size_t end = condition.rfind(", ", longest * 3 / 4);
  return condition.size() <= longest || end == std::string::npos
             ? condition
             : condition.substr(0, end) + ", ... (--verbose has all)";
}

/// Where the last column starts.
constexpr int indent = 15;

class Rows {
public:
  Rows(const TextStyle &style, TextWriter &out) : style_(style), out_(out) {}

  void add(const Nest &nest) {
    const std::string gain = nest.gain ? describeFactor(nest.gain->estimate()) : nest.won ? "faster" : "-";
    out_.line(0,
              absl::StrFormat("%5s %7s  %s", nest.share > 0 ? describeShare(nest.share) : "-", gain,
                              describeNest(nest)),
              nest.won ? TextWriter::boldGreen : TextWriter::bold);
    if (nest.won)
      out_.line(indent, describeChange(nest));
    for (const std::string &condition : conditionsOf(nest))
      out_.line(indent, style_.verbose ? condition : abridged(condition));
    for (const NestLoop &loop : nest.loops)
      if (style_.spellsHints && !style_.verbose)
        for (const absl::string_view line : absl::StrSplit(loop.spelling, '\n', absl::SkipEmpty()))
          out_.whole(indent + 2, std::string(line), TextWriter::bold);
    const std::string limit = describeLimit(nest);
    if (!limit.empty())
      out_.line(indent, limit);
    // Near a limit, no change to how the loop is written could gain much.
    if (style_.verbose || limit.empty())
      for (const v1::Reason &reason : style_.verbose ? nest.reasons : mainReasonsOf(nest))
        addReason(reason, nest);
    if (const std::string room = describeRoom(nest); !nest.won && limit.empty() && !room.empty())
      out_.line(indent, room);
    for (const std::string &advice : nest.advice)
      out_.line(indent, "advice: " + advice);
    for (const std::string &remark : nest.remarks)
      out_.line(indent, remark, TextWriter::dim);
  }

private:
  void addReason(const v1::Reason &reason, const Nest &nest) {
    out_.line(indent, "why: " + describeReason(reason, nest));
    // Advice has been measured, and a remedy has not.
    if (!reason.remedy().empty() && (nest.advice.empty() || style_.verbose))
      out_.line(indent, "try: " + reason.remedy());
  }

  const TextStyle &style_;
  TextWriter &out_;
};

template <typename Report>
std::string reportOf(const Report &report, const TextStyle &style) {
  const Overview overview = Overview::of(report, style);
  if (style.format != "text")
    return formatFindings(findingsOf(overview, style.verbose), style.format);
  return textOf(overview, style) + (style.verbose ? detailsOf(report, style) : "");
}

} // namespace

std::string textOf(const Overview &overview, const TextStyle &style) {
  TextWriter out(style.columns);
  out.line(0, overview.result, overview.won ? TextWriter::boldGreen : TextWriter::bold);
  if (!overview.bits.empty())
    out.line(0, "results: " + overview.bits);
  if (!overview.next.empty())
    out.whole(0, "next: " + overview.next);
  out.gap();
  if (!overview.nests.empty())
    out.line(0, "share    gain  nest", TextWriter::dim);
  Rows rows(style, out);
  for (const Nest &nest : overview.nests)
    if (!nest.minor || style.verbose)
      rows.add(nest);
  for (const std::string &line : style.verbose ? Words() : overview.rest)
    out.line(overview.nests.empty() ? 0 : indent, line, TextWriter::dim);
  out.gap();
  for (const std::string &note : overview.notes)
    out.line(0, note);
  for (const std::string &line : overview.setting)
    out.line(0, line, TextWriter::dim);
  if (!style.verbose && !overview.nests.empty())
    out.line(0, "--verbose shows every loop, with its hint and what was tried", TextWriter::dim);
  return out.text;
}

std::string fileReport(const v1::Answer &answer, const TextStyle &style) {
  return reportOf(answer, style);
}

std::string programReport(const v1::ProgramReport &report, const TextStyle &style) {
  return reportOf(report, style);
}

std::string timeReport(const google::protobuf::RepeatedPtrField<v1::PhaseTime> &phases, double totalSeconds) {
  std::string out = "\n";
  double rest = totalSeconds;
  const auto row = [&](const std::string &name, double seconds) {
    absl::StrAppendFormat(&out, "%8.3f s %3.0f%%  %s\n", seconds, 100 * seconds / totalSeconds, name);
    rest -= seconds;
  };
  for (const v1::PhaseTime &phase : phases)
    row(phase.name(), phase.seconds());
  row("other", std::max(rest, 0.0));
  row("in all", totalSeconds);
  return out;
}

} // namespace looptune
