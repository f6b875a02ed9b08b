// Which calls a program records. They come in bursts of consecutive calls, ever further apart, since nobody
// knows how long the program will run. The gaps are measured in work, so a long call is likelier to begin a
// burst.
#include "client/record/dry_run.h"
#include "support/target/target.h"

#include <climits>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

namespace looptune::recording {
namespace {

/// A burst ends after more accesses than a branch predictor can learn, or after this many calls. A site's
/// first burst is taken whatever it costs and seldom represents much work, so its limits are a quarter.
constexpr std::uint64_t burstAccesses = 1U << 17;
constexpr std::uint64_t burstCalls = 256;
constexpr std::uint64_t mostFailures = 4;
constexpr std::uint64_t abandoned = ~std::uint64_t{0};

std::atomic_flag busy;
std::uint64_t bursts = 0;
double startedAt = 0;
double secondsSpent = 0;
long rank = 0;

double now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
}

[[gnu::constructor]] void start() {
  startedAt = now();
  // Under mpirun, Slurm's number is that of the node's helper, so it comes last.
  for (const char *name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"})
    if (const char *number = std::getenv(name)) {
      rank = std::strtol(number, nullptr, 10);
      break;
    }
  pthread_atfork(nullptr, nullptr, [] { busy.clear(); });
}

/// Appends with a single write, so that the calls of several processes do not mix. The file is closed again,
/// so that the program finds no descriptor of ours.
void append(const Site &site, const void *bytes, std::size_t size) {
  static std::array<char, PATH_MAX> name;
  std::snprintf(name.data(), name.size(), "%s.%ld", site.file, rank);
  const int file = open(rank == 0 ? site.file : name.data(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0)
    return;
  const std::uint64_t most = mostFileBytes / (rank == 0 ? 1 : recordingRanks);
  if (struct stat status{};
      size == sizeof(Call) || (fstat(file, &status) == 0 && status.st_size + size <= most)) [[maybe_unused]]
    const ssize_t written = write(file, bytes, size);
  close(file);
}

bool isInCharge(const Site &site) {
  return site.failures != abandoned && (!site.parent || site.parent->failures == abandoned);
}

void endBurst(Site &site, std::uint64_t total) {
  site.nextBurstAt = total + std::max(total / 3, 16 * site.burstWork);
  site.burstCalls = site.burstAccesses = site.burstWork = 0;
}

void record(Site &site, const char *frame, Call &call, std::uint64_t total) {
  if (!dryRun(site, frame, call)) {
    site.failures = abandoned;
    return;
  }
  const bool first = site.burst == 0;
  if (site.burstCalls++ == 0)
    site.burst = (static_cast<std::uint64_t>((getpid() * long{recordingRanks}) + rank) << 32) + ++bursts;
  call.burst = site.burst;
  site.recordedAt = total;
  site.recordedWork = call.work;
  site.recordedTrips = call.trips;
  std::size_t size = 0;
  const char *bytes = serialize(call, frame, size);
  append(site, bytes, size);

  site.burstAccesses += call.accesses;
  site.burstWork +=
      call.iterations > 0 && call.trips > 0 ? call.work / call.trips * call.iterations : call.work;
  site.failures = call.outcome == Call::recorded ? 0 : site.failures + 1;
  // The inner sites take over at once, since this may be the only call, and their loops are about to run.
  if (site.failures > 0 && site.hasChildren != 0 && (first || site.failures >= mostFailures))
    site.failures = abandoned;
  const std::uint64_t scale = site.nextBurstAt == 0 ? 4 : 1;
  if (scale * site.burstAccesses >= burstAccesses || scale * site.burstCalls >= burstCalls ||
      site.failures >= mostFailures)
    endBurst(site, total);
}

/// Long calls cost too much to record often, and the first may be unlike the rest, as a network's first layer
/// is. So a call of another shape is recorded whatever it costs, once the recorded ones stand for little.
bool isNewShape(const Site &site, std::uint64_t work, std::uint64_t trips, std::uint64_t total) {
  const auto differs = [](std::uint64_t one, std::uint64_t other) {
    return std::max(one, other) / 2 >= std::max<std::uint64_t>(std::min(one, other), 1);
  };
  return site.burst != 0 && site.failures == 0 && total / 3 >= site.recordedAt &&
         (differs(work, site.recordedWork) || differs(trips, site.recordedTrips));
}

void visit(Site &site, const char *frame, std::uint64_t work, std::uint64_t trips, std::uint64_t total) {
  const double entered = now();
  // Recording takes a fifth of the time at most, beyond each site's first burst and its new shapes.
  const bool isNew = isNewShape(site, work, trips, total);
  const bool affordable =
      isNew || site.burst == 0 || site.burstCalls > 0 || 5 * secondsSpent < entered - startedAt;
  const bool due = (isNew || total >= site.nextBurstAt) && isInCharge(site);
  if (due && !affordable)
    site.nextBurstAt = total + (total / 16);
  if (total < site.reportedAt || (!(due && affordable) && total - site.reportedAt <= total / 16))
    return;
  Call call{.magic = Call::expectedMagic,
            .site = site.id,
            .outcome = Call::tally,
            .standsFor = total - site.reportedAt,
            .work = work,
            .trips = trips,
            .floatModes = host::floatState() & hostTarget.floatState.modeBits};
  site.reportedAt = total;
  if (due && affordable)
    record(site, frame, call, total);
  else if (isInCharge(site))
    append(site, &call, sizeof call);
  secondsSpent += now() - entered;
}

} // namespace

void looptune_record_visit(Site *site, Credit *credit, const char *frame, std::uint64_t work,
                           std::uint64_t trips) {
  const auto spent = static_cast<std::uint64_t>(credit->granted - credit->left);
  const std::uint64_t total = std::atomic_ref(site->work).fetch_add(spent) + spent;
  // What a thread has not spent when it ends goes uncounted, so its credit grows slowly.
  std::uint64_t grant = std::min(total / 16, spent + (spent / 4));
  if (rank < recordingRanks && !busy.test_and_set()) {
    // The program must not see that anything happened.
    const int error = errno;
    const unsigned floatState = host::floatState();
    int cancelState = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelState);
    visit(*site, frame, work, trips, total);
    if (isInCharge(*site))
      grant = std::min(grant, site->nextBurstAt - std::min(site->nextBurstAt, total));
    pthread_setcancelstate(cancelState, nullptr);
    host::setFloatState(floatState);
    errno = error;
    busy.clear();
  }
  credit->left = credit->granted = static_cast<std::int64_t>(grant);
}

} // namespace looptune::recording
