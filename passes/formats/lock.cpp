#include "passes/formats/lock.h"

#include "passes/hint/kinds.h"
#include "passes/hint/shape_plan.h"
#include "passes/hint/spelling.h"
#include "support/target/target.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

namespace looptune {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// Version 2 adds guards, 3 hand-overs, callees and models of CPU, and 4 sibling loops, shapes and Rust. A
/// lock is written as the lowest version that can hold it, so that as many releases as possible read it.
constexpr unsigned version = 4;
constexpr const char *versionKey = "looptune_lock";
/// Indexed by reassoc + 2 * ivdep.
constexpr std::array<std::string_view, 4> classNames{"exact", "reassoc", "ivdep", "reassoc,ivdep"};

std::string classOf(const LockEntry &entry) {
  std::string name(classNames.at((entry.reassoc ? 1 : 0) + (entry.ivdep ? 2 : 0)));
  if (entry.handedOver.empty() || entry.isForRust())
    return name;
  return entry.reassoc || entry.ivdep ? "clang," + name : "clang";
}

unsigned versionFor(const LockEntry &entry) {
  unsigned needed = !entry.handedOver.empty() || entry.onlyOn != 0 ? 3 : 1 + (hasGuards(entry.hint) ? 1 : 0);
  if (entry.isForRust() || !Plans::in(entry.hint).forShape.empty())
    needed = 4;
  for (const Settings settings = readSettings(entry.hint); const HintKind &kind : hintKinds())
    needed = std::max(needed, kind.valueIn(settings) > 0 ? kind.lockVersion : 0);
  return needed;
}

class Reader {
public:
  Reader(std::string_view text, const std::string &name) : text_(text), name_(name) {}

  Lock run() {
    refuseMergeMarkers();
    const Json root = parse();
    const Json stated = root.is_object() ? root.value(versionKey, Json()) : Json();
    if (!stated.is_number_unsigned() || stated == 0)
      fail(0, std::string("it does not begin with \"") + versionKey + "\" and a version");
    if (stated > version)
      fail(text_.find(versionKey), "it has version " + stated.dump() +
                                       ", from a newer looptune; this one reads up to " +
                                       std::to_string(version));
    if (!root.contains("loops") || !root["loops"].is_array())
      fail(0, "it has no list of \"loops\"");
    Lock lock;
    std::set<std::tuple<LoopIdentity, std::string, std::string, unsigned>> seen;
    for (const Json &each : entries_) {
      start_ = starts_.at(lock.size());
      const LockEntry &entry = lock.emplace_back(readEntry(each));
      if (!seen.emplace(entry.loop, entry.target, entry.llvm, entry.onlyOn).second)
        fail(start_, "an earlier entry is for the same loop and target");
    }
    // An older entry must not stand in for one that was tuned under the build's own options.
    for (LockEntry &entry : lock)
      if (const auto next = seen.lower_bound({entry.loop, entry.target + " -", "", 0}); next != seen.end())
        entry.namesOptions |= std::get<0>(*next) == entry.loop && entry.isFor(std::get<1>(*next));
    return lock;
  }

private:
  [[noreturn]] void fail(std::size_t offset, const std::string &problem) const {
    const auto line = 1 + std::ranges::count(text_.substr(0, offset), '\n');
    throw LockError(name_ + ":" + std::to_string(line) + ": " + problem);
  }

  void refuseMergeMarkers() const {
    for (std::size_t at = 0; at < text_.size(); at = std::min(text_.find('\n', at), text_.size()) + 1)
      for (const char *marker : {"<<<<<<<", "=======", ">>>>>>>", "|||||||"})
        if (text_.substr(at).starts_with(marker))
          fail(at, "a merge conflict is unresolved; keep either side, then tune again");
  }

  /// Parses the text, moving each entry to `entries_` and its offset to `starts_`. If the entries stayed in
  /// their list, the JSON library would take quadratic time.
  Json parse() {
    constexpr int deepest = 16;
    using Event = Json::parse_event_t;
    std::istringstream stream{std::string(text_)};
    std::vector<std::set<std::string>> keys(deepest + 2);
    bool inLoops = false;
    const auto note = [&](int depth, Event event, Json &value) {
      const auto offset =
          static_cast<std::size_t>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in)) - 1;
      if (depth > deepest)
        fail(offset, "it is nested too deeply");
      if (event == Event::object_start)
        keys[depth + 1].clear();
      if (event == Event::key && !keys[depth].insert(value.get<std::string>()).second)
        fail(offset, value.dump() + " comes twice");
      if (event == Event::key && depth == 1)
        inLoops = value == "loops";
      if (!inLoops || depth != 2 || event == Event::key)
        return true;
      if (event != Event::object_end && event != Event::array_end)
        starts_.push_back(offset);
      if (event == Event::object_start || event == Event::array_start)
        return true;
      entries_.push_back(std::move(value));
      return false;
    };
    try {
      return Json::parse(stream, note);
    } catch (const Json::exception &error) {
      const std::string_view what = error.what();
      const auto *syntax = dynamic_cast<const Json::parse_error *>(&error);
      // The library quotes what it read last, which may be any bytes.
      const std::string_view cause = what.substr(0, what.find("; last read"));
      fail(syntax ? syntax->byte - 1
                  : static_cast<std::size_t>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in)),
           "it is not JSON: " + std::string(cause.substr(cause.find(syntax ? ": " : "] ") + 2)));
    }
  }

  [[noreturn]] void failAt(const char *key, const std::string &problem) const {
    const std::string quoted = std::string("\"") + key + "\"";
    const std::size_t at = text_.find(quoted, start_);
    fail(at == std::string_view::npos ? start_ : at, quoted + " " + problem);
  }

  template <typename T>
  void read(const Json &entry, const char *key, T &value, bool required = true) const {
    if (!entry.contains(key)) {
      if (required)
        fail(start_, std::string("the entry has no \"") + key + "\"");
      return;
    }
    try {
      entry[key].get_to(value);
    } catch (const Json::type_error &) {
      failAt(key, "has a value of the wrong type");
    }
    // The conversion may have truncated the number.
    if (std::is_integral_v<T> && entry[key].dump() != Json(value).dump())
      failAt(key, "is not a count");
  }

  [[nodiscard]] Hint readHint(const Json &json, const char *key, bool required) const {
    std::string text;
    read(json, key, text, required);
    try {
      return parseHint(text);
    } catch (const HintError &error) {
      failAt(key, std::string("cannot be read: ") + error.what());
    }
  }

  [[nodiscard]] LockEntry readEntry(const Json &json) const {
    if (!json.is_object())
      fail(start_, "an entry must be an object");
    LockEntry entry;
    entry.hint = Plans{readHint(json, "hint_for_shape", false), readHint(json, "hint", true)}.joined();
    std::string className;
    read(json, "class", className);
    read(json, "function", entry.loop.function);
    read(json, "file", entry.loop.file);
    read(json, "code", entry.loop.code);
    read(json, "ordinal", entry.loop.ordinal);
    read(json, "target", entry.target);
    read(json, "llvm", entry.llvm);
    read(json, "place", entry.place, false);
    read(json, "speedup", entry.speedup, false);
    read(json, "trip_counts", entry.tripCounts, false);
    read(json, "measured_on", entry.measuredOn, false);
    read(json, "tolerance", entry.tolerance, false);
    read(json, "flags", entry.flags, false);
    read(json, "names_options", entry.namesOptions = false, false);
    read(json, "handed_over", entry.handedOver, false);
    if (entry.handedOver.empty() != entry.replacedCompiler().empty())
      failAt("target", "must name another compiler if, and only if, files are handed over");
    entry.reassoc = className.find("reassoc") != std::string::npos;
    entry.ivdep = className.find("ivdep") != std::string::npos;
    if (className != classOf(entry))
      failAt("class", entry.handedOver.empty() || entry.isForRust()
                          ? "must be exact, reassoc, ivdep or reassoc,ivdep"
                          : "must be clang, with any of ,reassoc and ,ivdep after it");
    std::vector<unsigned> cpu;
    read(json, "only_on", cpu, false);
    if (json.contains("only_on") &&
        (cpu.size() != 2 || cpu[0] == 0 || std::ranges::max(cpu) >= modelsPerFamily))
      failAt("only_on", "must be a CPU's family and model, as in [25, 1]");
    entry.onlyOn = cpu.empty() ? 0 : modelNumber(cpu[0], cpu[1]);
    return entry;
  }

  std::string_view text_;
  const std::string &name_;
  std::vector<Json> entries_;
  std::vector<std::size_t> starts_;
  std::size_t start_ = 0;
};

std::string formatHint(const Hint &hint) {
  const std::optional<Settings> settings = exactSettings(hint);
  return settings ? toClauses(*settings) : toLlvm(hint);
}

std::string formatEntry(const LockEntry &entry) {
  const Plans plans = Plans::in(entry.hint);
  std::vector<std::int64_t> trips;
  for (const double count : entry.tripCounts)
    trips.push_back(std::llround(count));
  std::vector<std::pair<const char *, Json>> fields{
      {"place", entry.place},    {"hint", formatHint(plans.general)},
      {"class", classOf(entry)}, {"speedup", std::round(entry.speedup * 100) / 100},
      {"trip_counts", trips},    {"measured_on", entry.measuredOn},
      {"target", entry.target},  {"llvm", entry.llvm},
      {"file", entry.loop.file}, {"function", entry.loop.function},
      {"code", entry.loop.code}, {"ordinal", entry.loop.ordinal}};
  if (!plans.forShape.empty())
    fields.insert(fields.begin() + 1, {"hint_for_shape", formatHint(plans.forShape)});
  if (entry.namesOptions)
    fields.emplace_back("names_options", true);
  if (!entry.flags.empty())
    fields.emplace_back("flags", entry.flags);
  if (!entry.handedOver.empty())
    fields.emplace_back("handed_over", entry.handedOver);
  if (entry.onlyOn != 0)
    fields.emplace_back("only_on",
                        Json::array({entry.onlyOn / modelsPerFamily, entry.onlyOn % modelsPerFamily}));
  if (entry.tolerance > 0)
    fields.emplace_back("tolerance", entry.tolerance);
  std::string text;
  for (const auto &[key, value] : fields)
    text.append(text.empty() ? "    {\n" : ",\n")
        .append("      \"")
        .append(key)
        .append("\": ")
        .append(value.dump(-1, ' ', false, Json::error_handler_t::replace));
  return text + "\n    }";
}

} // namespace

std::string LockEntry::replacedCompiler() const {
  const std::size_t at = target.find(insteadOf);
  const std::string rest = at == std::string::npos ? "" : target.substr(at + insteadOf.size());
  return rest.substr(0, rest.find(" -"));
}

Lock parseLock(std::string_view text, const std::string &name) {
  return Reader(text, name).run();
}

Lock readLock(const fs::path &file) {
  std::ifstream in(file, std::ios::binary);
  if (!in && errno == ENOENT)
    return {};
  if (std::error_code ignored; !in || fs::is_directory(file, ignored))
    throw LockError("cannot read " + file.string() + ": " + std::strerror(in ? EISDIR : errno));
  return parseLock((std::ostringstream() << in.rdbuf()).str(), file.string());
}

std::string formatLock(Lock lock) {
  // Entries are not sorted by place, or an edit to a source file would reorder them.
  std::ranges::sort(lock, {}, [](const LockEntry &each) {
    return std::tie(each.loop.file, each.loop, each.target, each.llvm, each.onlyOn);
  });
  unsigned needed = 1;
  for (const LockEntry &entry : lock)
    needed = std::max(needed, versionFor(entry));
  std::string text =
      std::string("{\n  \"") + versionKey + "\": " + std::to_string(needed) + ",\n  \"loops\": [";
  for (const LockEntry &entry : lock)
    text.append(&entry == lock.data() ? "\n" : ",\n").append(formatEntry(entry));
  return text + "\n  ]\n}\n";
}

std::optional<fs::path> findLock(const fs::path &folder) {
  std::error_code ignored;
  for (fs::path at = fs::weakly_canonical(folder, ignored); at.has_relative_path(); at = at.parent_path())
    if (fs::exists(at / lockName, ignored))
      return at / lockName;
  return std::nullopt;
}

std::string pathInLock(const fs::path &file, const fs::path &root) {
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(fs::absolute(file), ignored);
  const fs::path base = fs::weakly_canonical(fs::absolute(root), ignored);
  const auto shared = std::mismatch(real.begin(), real.end(), base.begin(), base.end()).first;
  return std::distance(real.begin(), shared) > 1 ? real.lexically_relative(base) : real;
}

} // namespace looptune
