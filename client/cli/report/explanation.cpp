#include "client/cli/report/reports.h"
#include "client/display/phrases.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

namespace looptune {
namespace {

using Model = v1::LoopModel;

std::string describe(const Model::Slice &slice) {
  std::string use = slice.stored() ? "stored" : "only loaded";
  if (slice.stored() && slice.loaded())
    use = "loaded and stored";
  std::string pattern = "indexed";
  if (slice.pattern() == Model::Slice::STRIDED)
    pattern = "stride " + slice.stride();
  else if (slice.pattern() == Model::Slice::INVARIANT)
    pattern = "one place";
  return absl::StrCat(slice.name(), ": ", use, slice.conditional() ? " under a condition" : "", ", ", pattern,
                      ", ", slice.element_bytes(), "-byte elements");
}

std::string describe(const Model::Recurrence &each) {
  const std::string type =
      absl::StrCat(each.masked() ? "masked " : "", each.interleaved() ? "interleaved " : "",
                   each.floating_point() ? "floating-point " : "");
  switch (each.kind()) {
  case Model::Recurrence::INDUCTION:
    return absl::StrCat(each.name(), ": ", type, "induction", each.operation().empty() ? "" : ", step ",
                        each.operation());
  case Model::Recurrence::REDUCTION:
    return absl::StrCat(each.name(), ": ", type, each.operation(), " reduction");
  case Model::Recurrence::DELAYED:
    return each.name() + ": a value of the iteration before";
  default:
    return absl::StrCat(each.name(), ": a ", type,
                        "chain, each value needing the one before, which only another algorithm can change");
  }
}

std::string describe(const Model::Dependence &each) {
  if (each.has_distance())
    return absl::StrCat(each.stored(), " on itself, at distance ", each.distance());
  return each.stored() == each.other() ? each.stored() + " on itself, perhaps"
                                       : absl::StrCat(each.stored(), " may overlap ", each.other());
}

class Table {
public:
  explicit Table(std::string &out) : out_(out) {}

  void row(const char *label, const std::string &text) {
    if (!text.empty())
      absl::StrAppendFormat(&out_, "    %-12s %s\n", label, text);
  }

  template <typename List, typename Describe>
  void rows(const char *label, const List &list, Describe describeOne) {
    for (const auto &each : list)
      row(std::exchange(label, ""), describeOne(each));
  }

private:
  std::string &out_;
};

void explainModel(const Model &model, Table &table) {
  const auto inWords = [](const auto &each) { return describe(each); };
  table.row("trip count", model.trip_count().empty() ? "not known on entry" : model.trip_count());
  table.row("inputs", absl::StrJoin(model.inputs(), ", "));
  table.row("outputs", absl::StrJoin(model.outputs(), ", "));
  table.rows("memory", model.slices(), inWords);
  table.rows("carried", model.recurrences(), inWords);
  table.rows("dependences", model.dependences(), inWords);
  table.row("early exits", model.early_exits() > 0 ? absl::StrCat(model.early_exits()) : "");
  table.row("calls", absl::StrJoin(model.calls(), ", "));
  if (!model.reorders().empty())
    table.row("reassoc", absl::StrCat(model.reorders(),
                                      model.reassoc_permitted_by().empty()
                                          ? "; vectorising needs --allow reassoc"
                                          : "; reordering is allowed by " + model.reassoc_permitted_by()));
  if (model.innermost() && !model.ivdep_refusal().empty())
    table.row("ivdep", "never: " + model.ivdep_refusal());
  else if (model.innermost() && !model.ivdep_promise().empty())
    table.row("ivdep", "would promise that " + model.ivdep_promise());
  table.rows("guards test", model.guards(), std::identity());
  table.row("no guard", model.guard_obstacle());
  table.row("lanes", !model.may_be_lanes() ? ""
                     : model.innermost() ? "vectors may skip to the iteration that leaves (search_vectorize)"
                                         : "its iterations may be the lanes of vectors (outer_vectorize)");
  table.row("no lanes", model.nest_obstacle());
  table.row("jam", model.may_be_jammed() ? "its iterations may share their inner loops (outer_jam)" : "");
  table.row("split", model.may_be_split()
                         ? "the trips that its iterations have in common may run ahead (outer_split)"
                         : "");
  table.row("interchange",
            model.may_be_interchanged() ? "it may move inside its inner loop (outer_interchange)" : "");
  table.row("keeps place", model.order_obstacle());
}

std::string describeOffer(const Model &model) {
  std::vector<std::string> hints;
  for (const auto &[offered, name] :
       {std::pair(model.may_be_lanes(), model.innermost() ? "search_vectorize" : "outer_vectorize"),
        std::pair(model.may_be_jammed(), "outer_jam"), std::pair(model.may_be_split(), "outer_split"),
        std::pair(model.may_be_interchanged(), "outer_interchange"),
        std::pair(model.may_be_tiled(), "outer_tile"),
        std::pair(model.may_be_rescheduled(), "outer_schedule")})
    if (offered)
      hints.emplace_back(name);
  for (const std::string &name : model.nest_hints())
    if (std::ranges::count(hints, name) == 0)
      hints.push_back(name);
  const std::string &obstacle =
      model.guard_obstacle().empty() ? model.nest_obstacle() : model.guard_obstacle();
  return absl::StrCat(absl::StrJoin(hints, ", "), hints.empty() || obstacle.empty() ? "" : "; ",
                      obstacle.empty() ? "" : "no lanes, since ", obstacle);
}

using Drawing = std::vector<std::pair<std::string, std::string>>;

void draw(const v1::FunctionReport &function, const v1::Loop &loop, const std::string &indent,
          Drawing &lines) {
  const Model &model = loop.model();
  lines.emplace_back(absl::StrCat(indent, "for ", model.counter().empty() ? "..." : model.counter(),
                                  model.trip_count().empty() ? "" : ", " + model.trip_count() + " times",
                                  " (line ", loop.place().line(), ")"),
                     describeOffer(model));
  for (const v1::LoopReport &inner : function.loops())
    if (inner.loop().has_parent() && inner.loop().parent() == loop.id())
      draw(function, inner.loop(), indent + "  ", lines);
}

/// The nest as a tree, with the nest hints that each loop can have.
std::string drawNest(const v1::FunctionReport &function, const v1::Loop &outermost) {
  Drawing lines;
  draw(function, outermost, "  ", lines);
  std::size_t width = 0;
  for (const auto &[loop, offer] : lines)
    width = std::max(width, loop.size());
  std::string out;
  for (const auto &[loop, offer] : lines)
    absl::StrAppendFormat(&out, "%-*s%s\n", offer.empty() ? 0 : static_cast<int>(width) + 3, loop, offer);
  return lines.size() > 1 ? out : "";
}

void explainPlans(const v1::FunctionReport &function, const Model &model, Table &table) {
  for (const Model::Plan &plan : model.plans()) {
    std::vector<std::string> clauses;
    for (const v1::LoopReport &each : function.loops())
      if (const auto found = plan.clauses().find(each.loop().id()); found != plan.clauses().end())
        clauses.push_back(absl::StrCat(found->second, " at line ", each.loop().place().line()));
    table.row("plan", absl::StrFormat("%s, costs %.2g", absl::StrJoin(clauses, ", "), plan.cost()));
    for (const std::string &line : plan.lines())
      table.row("", "  " + line);
  }
}

void explainLoop(const v1::Loop &loop, Table &table) {
  if (!loop.written().nodes().empty())
    table.row("has the hint", summarize(decode(loop.written())));
  if (loop.has_model())
    explainModel(loop.model(), table);
  const v1::Effect &effect = loop.by_default();
  table.row("by default", describeEffect(effect));
  if (effect.width() > 1 || effect.fully_unrolled() || !effect.replaced_by().empty())
    return;
  if (!loop.model().innermost()) {
    table.row("because", "LLVM vectorises innermost loops only");
    return;
  }
  table.rows("because", effect.obstacles(), std::identity());
  table.rows("held back", loop.model().reasons(), [](const v1::Reason &reason) {
    return absl::StrCat(reason.has_place() ? absl::StrCat("line ", reason.place().line(), ": ") : "",
                        reason.text());
  });
  table.rows("would help", loop.model().suggestions(), std::identity());
}

} // namespace

std::string explanation(const v1::Answer &answer) {
  std::string out = describeCompilation(answer) + "\n";
  Table table(out);
  for (const std::string &note : answer.notes())
    absl::StrAppend(&out, "note: ", note, "\n");
  for (const v1::FunctionReport &function : answer.functions()) {
    if (!function.loops().empty())
      absl::StrAppend(&out, "\n", function.name(), "\n");
    for (const v1::LoopReport &report : function.loops()) {
      if (!report.loop().has_parent())
        out += drawNest(function, report.loop());
      absl::StrAppend(&out, "  ", describePlace(function, report.loop()), "\n");
      explainLoop(report.loop(), table);
      explainPlans(function, report.loop().model(), table);
    }
    for (const std::string &note : function.notes())
      absl::StrAppend(&out, "  note: ", note, "\n");
  }
  return printable(out);
}

} // namespace looptune
