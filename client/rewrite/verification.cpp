#include "client/rewrite/verification.h"

#include "passes/hint/settings.h"
#include "proto/hint_codec.h"
#include "support/llvm_release.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/YAMLParser.h>
#include <nlohmann/json.hpp>

#include <set>

namespace looptune {
namespace {

namespace names = release::remark;

/// The compiler's errors or warnings, without their places. They are only counted and shown.
Words diagnosticsIn(const std::string &errors, const std::string &kind) {
  Words found;
  for (const absl::string_view line : absl::StrSplit(errors, '\n'))
    if (const std::size_t mark = line.find(kind + ": "); mark != absl::string_view::npos)
      found.emplace_back(line.substr(mark));
  return found;
}

/// Gathers the scalar fields of a YAML node, at any depth. The first of each name counts.
void flatten(llvm::yaml::Node *node, const std::string &name, std::map<std::string, std::string> &fields) {
  const auto textOf = [](llvm::yaml::Node *each) {
    llvm::SmallString<0> storage;
    const auto *scalar = llvm::dyn_cast_or_null<llvm::yaml::ScalarNode>(each);
    return scalar ? scalar->getValue(storage).str() : "";
  };
  if (auto *mapping = llvm::dyn_cast_or_null<llvm::yaml::MappingNode>(node))
    for (llvm::yaml::KeyValueNode &pair : *mapping) {
      const std::string key = textOf(pair.getKey());
      flatten(pair.getValue(), key, fields);
    }
  else if (auto *sequence = llvm::dyn_cast_or_null<llvm::yaml::SequenceNode>(node))
    for (llvm::yaml::Node &item : *sequence)
      flatten(&item, name, fields);
  else
    fields.emplace(name, textOf(node));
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

Verification Verification::run(const Compilation &compilation,
                               const std::map<std::string, std::string> &edited, bool alsoWithoutRemarks) {
  Verification verification;
  verification.compile(compilation, edited, alsoWithoutRemarks);
  return verification;
}

void Verification::compile(const Compilation &compilation, const std::map<std::string, std::string> &edited,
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
  const fs::path record = scratch.path() / "remarks.yaml";
  flags.insert(flags.end(), {"-fsave-optimization-record", "-foptimization-record-file=" + record.string(),
                             std::string("-foptimization-record-passes=") + names::loopPassPrefix});
  // Clang would shorten each path by the part that it shares with the working folder.
  if (!fortran_)
    flags.emplace_back("-fdebug-compilation-dir=/");
  Process withRemarks = Process::start({compileCommand(changed, flags), compilation.directory});
  std::vector<Process::Result> results;
  if (alsoWithoutRemarks)
    results.push_back(runProcess({withoutRemarks, compilation.directory}));
  if (results.emplace_back(withRemarks.wait()).status == 0 && fs::exists(record))
    readRemarks(readFile(record), compilation.directory);

  std::optional<std::multiset<std::string>> before;
  for (const Process::Result &result : results) {
    if (result.status != 0) {
      const Words errors = diagnosticsIn(result.errors, "error");
      newComplaint_ = errors.empty() ? "the compiler failed" : errors[0];
      return;
    }
    std::multiset<std::string> after;
    for (const std::string &warning : diagnosticsIn(result.errors, "warning")) {
      if (!before) {
        before.emplace();
        for (const std::string &old : diagnosticsIn(
                 runProcess({compileCommand(compilation, apart), compilation.directory}).errors, "warning"))
          before->insert(old);
      }
      after.insert(warning);
      if (after.count(warning) > before->count(warning))
        newComplaint_ = warning;
    }
  }
}

void Verification::readRemarks(const std::string &record, const fs::path &directory) {
  llvm::SourceMgr sources;
  for (llvm::yaml::Stream stream(record, sources); llvm::yaml::Document &document : stream) {
    std::map<std::string, std::string> fields;
    if (document.getRoot() && document.getRoot()->getRawTag() == "!Passed")
      flatten(document.getRoot(), "", fields);
    remarks_.emplace(
        std::pair(fortran_ ? "" : fs::weakly_canonical(directory / fields["File"]), fields["Line"]), fields);
  }
}

std::string Verification::mismatch(const fs::path &file, unsigned line, const v1::Verdict &verdict) const {
  const auto [first, last] =
      remarks_.equal_range({fortran_ ? "" : fs::weakly_canonical(file), std::to_string(line)});
  // An empty value stands for any.
  const auto reports = [&](const char *pass, const char *field = "Name", const std::string &value = "") {
    return std::any_of(first, last, [&](auto each) {
      return each.second["Pass"] == pass && each.second.contains(field) &&
             (value.empty() || each.second[field] == value);
    });
  };
  const v1::Effect &effect = verdict.effect();
  const Settings asked = readSettings(decode(verdict.annotation().hint()));
  if (effect.width() > 1 && !reports(names::vectorizer, names::width, std::to_string(effect.width())))
    return absl::StrCat("it does not vectorise at width ", effect.width());
  if (effect.interleave() > 1 &&
      !reports(names::vectorizer, names::interleave, std::to_string(effect.interleave())))
    return absl::StrCat("it does not interleave by ", effect.interleave());
  if (effect.jam() > 0 && !reports(names::jammer))
    return "it does not unroll and jam";
  if (effect.distributed() && !reports(names::distributor))
    return "it does not distribute the loop";
  if (asked.unrollCount > 0 && effect.unroll() > 0 &&
      !reports(names::unroller, names::unrollCount, std::to_string(effect.unroll())))
    return absl::StrCat("it does not unroll by ", effect.unroll());
  if (asked.unroll == Settings::Unroll::Full && effect.fully_unrolled() &&
      !reports(names::unroller, "Name", names::fullyUnrolled))
    return "it does not unroll fully";
  if (asked.width == 1 && reports(names::vectorizer, names::width))
    return "it still vectorises the loop";
  if (asked.unroll == Settings::Unroll::Off && reports(names::unroller, names::unrollCount))
    return "it still unrolls the loop";
  return "";
}

} // namespace looptune
