#include "client/cli/verify.h"

#include "client/cli/files.h"
#include "passes/hint/settings.h"
#include "proto/hint_codec.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include <set>

namespace looptune {
namespace {

namespace fs = std::filesystem;

struct Diagnostic {
  std::string file;
  unsigned line = 0;
  std::string text;
};

/// The lines of the form `file:line:column: kind: text`.
std::vector<Diagnostic> diagnosticsIn(const std::string &errors, const std::string &kind) {
  std::vector<Diagnostic> found;
  for (const absl::string_view line : absl::StrSplit(errors, '\n')) {
    const std::size_t mark = line.find(kind + ": ");
    if (mark == absl::string_view::npos)
      continue;
    Diagnostic &each = found.emplace_back(Diagnostic{.text = std::string(line.substr(mark))});
    const absl::string_view place = line.substr(0, line.rfind(':', mark < 3 ? 0 : mark - 3));
    if (const std::size_t colon = place.rfind(':'); absl::SimpleAtoi(place.substr(colon + 1), &each.line))
      each.file = std::string(place.substr(0, colon));
  }
  return found;
}

Words compileCommand(const Compilation &compilation, Words more) {
  if (isFortran(compilation.file)) {
    more.insert(more.end(), {"-fno-lto", "-fno-color-diagnostics", "-S", "-o", "/dev/null"});
    return compilation.command(more, compilation.file);
  }
  more.insert(more.end(),
              {"-Wall", "-Wno-error", "-fno-lto", "-fno-caret-diagnostics", "-fno-color-diagnostics",
               "-fdiagnostics-format=clang", "-fshow-column", "-fmessage-length=0", "-S", "-o", "/dev/null"});
  return compilation.command(more, compilation.file);
}

} // namespace

Verification::Verification(const Compilation &compilation, const std::map<std::string, std::string> &edited,
                           bool alsoWithoutRemarks) {
  const ScratchFolder scratch;
  nlohmann::json overlay{{"version", 0}, {"use-external-names", false}, {"roots", nlohmann::json::array()}};
  for (const auto &[path, contents] : edited) {
    const fs::path copy = scratch.path() / std::to_string(overlay["roots"].size());
    writeFile(copy, contents);
    overlay["roots"].push_back({{"type", "file"}, {"name", path}, {"external-contents", copy.string()}});
  }
  const fs::path overlayFile = scratch.path() / "overlay.json";
  writeFile(overlayFile, overlay.dump());

  // flang has no overlays, so it compiles a copy. Its modules must not replace the build's.
  fortran_ = isFortran(compilation.file);
  Compilation changed = compilation;
  const Words apart =
      fortran_ ? Words{"-module-dir", scratch.path(), "-I", compilation.file.parent_path()} : Words();
  Words flags = fortran_ ? apart : Words{"-ivfsoverlay", overlayFile};
  if (fortran_)
    writeFile(changed.file = scratch.path() / compilation.file.filename(), edited.begin()->second);

  // Asking for remarks moves a backend warning from its function to its loop, and so may hide it.
  const Words withoutRemarks = compileCommand(changed, flags);
  flags.emplace_back("-Rpass=loop-");
  Process withRemarks(compileCommand(changed, flags), compilation.directory);
  std::vector<Process::Result> results;
  if (alsoWithoutRemarks)
    results.push_back(Process(withoutRemarks, compilation.directory).wait());
  results.push_back(withRemarks.wait());
  for (const Diagnostic &remark : diagnosticsIn(results.back().errors, "remark"))
    remarks_.emplace(
        std::pair(fortran_ ? "" : fs::weakly_canonical(compilation.directory / remark.file), remark.line),
        remark.text);

  std::optional<std::multiset<std::string>> before;
  for (const Process::Result &result : results) {
    if (result.status != 0) {
      const std::vector<Diagnostic> errors = diagnosticsIn(result.errors, "error");
      newComplaint_ = errors.empty() ? "the compiler failed" : errors[0].text;
      return;
    }
    std::multiset<std::string> after;
    for (const Diagnostic &warning : diagnosticsIn(result.errors, "warning")) {
      if (!before) {
        before.emplace();
        for (const Diagnostic &old : diagnosticsIn(
                 Process(compileCommand(compilation, apart), compilation.directory).wait().errors, "warning"))
          before->insert(old.text);
      }
      after.insert(warning.text);
      if (after.count(warning.text) > before->count(warning.text))
        newComplaint_ = warning.text;
    }
  }
}

std::string Verification::mismatch(const fs::path &file, unsigned line, const v1::Verdict &verdict) const {
  const auto [first, last] = remarks_.equal_range({fortran_ ? "" : fs::weakly_canonical(file), line});
  const auto said = [&](const std::string &words) {
    return std::any_of(first, last, [&](const auto &each) { return absl::StrContains(each.second, words); });
  };
  const v1::Effect &effect = verdict.effect();
  const Settings asked = readSettings(decode(verdict.annotation().hint()));
  std::vector<std::string> expected;
  if (effect.width() > 1)
    expected.push_back(absl::StrCat("vectorization width: ", effect.width(), ","));
  if (effect.interleave() > 1)
    expected.push_back(absl::StrCat("interleaved count: ", effect.interleave(), ")"));
  if (effect.jam() > 0)
    expected.emplace_back("unroll and jammed");
  if (effect.distributed())
    expected.emplace_back("distributed loop");
  if (asked.unrollCount > 0 && effect.unroll() > 0)
    expected.push_back(absl::StrCat("unrolled loop by a factor of ", effect.unroll(), " "));
  if (asked.unroll == Settings::Unroll::Full && effect.fully_unrolled())
    expected.emplace_back("completely unrolled");
  for (const std::string &words : expected)
    if (!said(words))
      return absl::StrCat("it does not report '",
                          words.substr(0, words.size() - (std::isalnum(words.back()) ? 0 : 1)), "'");
  if (asked.width == 1 && said("vectorized loop"))
    return "it still vectorises the loop";
  if (asked.unroll == Settings::Unroll::Off && said("unrolled loop"))
    return "it still unrolls the loop";
  return "";
}

} // namespace looptune
