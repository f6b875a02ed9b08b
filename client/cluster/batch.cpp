#include "client/cluster/batch.h"

#include "support/command_error.h"
#include "support/digest.h"
#include "support/home.h"
#include "support/installation.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <fcntl.h>
#include <sstream>
#include <sys/file.h>

namespace looptune {
namespace {

/// The items of a part that the files in a folder are named after, as in `0-17` or `0-17-4711`.
std::vector<unsigned> itemsIn(const fs::path &folder, unsigned part) {
  std::vector<unsigned> items;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder)) {
    std::istringstream name(entry.path().filename());
    unsigned own = 0;
    unsigned item = 0;
    if (char dash = 0; !entry.path().has_extension() && name >> own >> dash >> item && own == part)
      items.push_back(item);
  }
  return items;
}

} // namespace

Batch Batch::withId(const std::string &id) {
  if (!isId(id) || id.find_first_not_of("slurm-0123456789abcdef") != std::string::npos)
    throw CommandError("there is no job " + id);
  return Batch(Home::locate().batches / id);
}

Batch Batch::forCommand(const Words &arguments) {
  constexpr std::size_t digits = 10;
  Words telling{fs::current_path()};
  std::ranges::copy_if(arguments, std::back_inserter(telling), [](const std::string &word) {
    return !isAny(word, {"--detach", "--slurm", "--json"});
  });
  return withId("slurm-" + sha256(absl::StrJoin(telling, "\n")).substr(0, digits));
}

std::vector<Batch> Batch::all() {
  std::vector<Batch> batches;
  std::error_code ignored;
  for (const fs::directory_entry &entry : fs::directory_iterator(Home::locate().batches, ignored))
    if (Batch(entry).exists())
      batches.emplace_back(entry);
  return batches;
}

std::optional<Descriptor> Batch::hold() const {
  Home::locate().create();
  for (const char *name : {"tasks", "started", "results", "logs"})
    fs::create_directories(folder_ / name);
  fs::permissions(folder_, fs::perms::owner_all);
  Descriptor held = openFile(folder_ / "held", O_RDWR | O_CREAT);
  if (flock(held.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return std::nullopt;
  return held;
}

void Batch::remove() const {
  // A task that is still ending may keep a log open, which NFS then cannot remove. Without its plan the batch
  // is gone.
  std::error_code ignored;
  for (const char *name : {"plan", "cancelled", "results", "started", "tasks", ""})
    fs::remove_all(folder_ / name, ignored);
}

batch::Plan Batch::plan() const {
  batch::Plan plan;
  readMessage(folder_ / "plan", plan);
  return plan;
}

void Batch::save(const batch::Plan &plan) const {
  writeMessage(folder_ / "plan", plan);
}

fs::path Batch::taskFile(unsigned part, unsigned task) const {
  return folder_ / "tasks" / absl::StrCat(part, "-", task);
}

void Batch::noteStart(unsigned part, unsigned item) const {
  const char *job = std::getenv("SLURM_JOB_ID");
  writeFile(folder_ / "started" / absl::StrCat(part, "-", item, "-", job ? job : ""), "");
}

std::map<unsigned, unsigned> Batch::starts(unsigned part) const {
  std::map<unsigned, unsigned> counts;
  for (const unsigned item : itemsIn(folder_ / "started", part))
    ++counts[item];
  return counts;
}

std::vector<bool> Batch::finished(unsigned part, std::size_t items) const {
  std::vector<bool> done(items);
  for (const unsigned item : itemsIn(folder_ / "results", part))
    if (item < items)
      done[item] = true;
  return done;
}

fs::path Batch::resultFile(unsigned part, unsigned item) const {
  return folder_ / "results" / absl::StrCat(part, "-", item);
}

void Batch::saveResult(unsigned part, unsigned item, const batch::Result &result) const {
  writeMessage(resultFile(part, item), result);
}

std::string Batch::lastWords() const {
  fs::directory_entry latest;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder_ / "logs"))
    if (entry.file_size() > 0 &&
        (latest.path().empty() || entry.last_write_time() > latest.last_write_time()))
      latest = entry;
  std::string log = latest.path().empty() ? "" : readFile(latest);
  absl::StripTrailingAsciiWhitespace(&log);
  return log.substr(log.rfind('\n') + 1);
}

void writeMessage(const fs::path &file, const google::protobuf::Message &message) {
  const fs::path temporary = absl::StrCat(file.string(), ".", hostName(), "-", getpid());
  writeFile(temporary, message.SerializeAsString());
  fsync(openFile(temporary, O_WRONLY).get());
  fs::rename(temporary, file);
}

void readMessage(const fs::path &file, google::protobuf::Message &message) {
  if (!message.ParseFromString(readFile(file)))
    throw CommandError(shortPath(file) + " is damaged");
}

} // namespace looptune
