#include "daemon/service/workers.h"

#include "proto/failure.h"

#include <absl/strings/str_cat.h>

#include <sys/stat.h>

namespace looptune {

void Workers::start() {
  look();
  program_.confined = host_.sandbox().problem().empty();
}

std::string Workers::stampOfFiles() const {
  std::string stamp;
  for (const std::string &file : {program_.executable.string(), host_.llvm_library()})
    if (struct stat state{}; stat(file.c_str(), &state) == 0)
      absl::StrAppend(&stamp, state.st_ino, " ", state.st_ctim.tv_sec, ".", state.st_ctim.tv_nsec, " ");
  return stamp;
}

void Workers::look() {
  host_ = WorkerRunner(program_, v1::Kernel::default_instance(), [] { return false; }).probe();
  stamp_ = stampOfFiles();
}

wire::Host Workers::host() {
  const std::scoped_lock lock(mutex_);
  return host_;
}

std::optional<wire::Work> Workers::limits(std::uint64_t bytes) try {
  const std::scoped_lock lock(mutex_);
  if (!limits_.contains(bytes))
    limits_.emplace(bytes, WorkerRunner(program_, v1::Kernel::default_instance(), [] { return false; })
                               .measureLimits(bytes)
                               .work());
  return limits_.at(bytes);
} catch (const Failure &) {
  return std::nullopt;
}

v1::Machine Workers::machine() {
  const std::scoped_lock lock(mutex_);
  if (stampOfFiles() != stamp_)
    look();
  if (host_.version() != LOOPTUNE_VERSION)
    throw Rejection(absl::StatusCode::kFailedPrecondition, "the daemon is looptuned " LOOPTUNE_VERSION
                                                           ", and its worker is now of " +
                                                               host_.version() + "; restart it");
  return host_.machine();
}

} // namespace looptune
