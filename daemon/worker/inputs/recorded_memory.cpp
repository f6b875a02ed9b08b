#include "daemon/worker/inputs/recorded_memory.h"

#include "passes/formats/recording.h"
#include "proto/failure.h"
#include "support/target/target.h"

#include <cstring>
#include <set>
#include <sys/mman.h>

namespace looptune {
namespace {

constexpr std::uint64_t page = 4096;
constexpr std::uint64_t lowest = 1U << 17;
constexpr std::uint64_t highest = (std::uint64_t{1} << 47) - (2 * page);
using recording::lineBytes;

/// The pages that are mapped so far. Two workloads may use the same addresses.
std::set<std::uint64_t> &mappedPages() {
  static std::set<std::uint64_t> pages;
  return pages;
}

char *at(std::uint64_t address) {
  return reinterpret_cast<char *>(address); // NOLINT(performance-no-int-to-ptr)
}

/// A variant may load speculatively what the source loads conditionally, so each span gets a page of margin.
std::set<std::uint64_t> pagesOf(const v1::Recording &recording) {
  constexpr std::uint64_t mostBytes = std::uint64_t{2} << 30;
  std::set<std::uint64_t> pages;
  for (const RecordedCall &call : recording.calls())
    for (const v1::Recording::Span &span : call.memory()) {
      if (span.address() < lowest || span.address() > highest || span.size() > mostBytes ||
          span.address() + span.size() > highest ||
          (!span.contents().empty() && span.contents().size() != span.size()))
        throw Failure(v1::Error::BAD_REQUEST, "a recorded span has an impossible address or size");
      for (std::uint64_t each = (span.address() / page) - 1;
           each <= ((span.address() + span.size()) / page) + 1; ++each)
        pages.insert(pages.end(), each);
      if (pages.size() > mostBytes / page)
        throw Failure(v1::Error::BAD_REQUEST, "the recording is spread over more than 2 GiB of pages");
    }
  return pages;
}

/// Calls `visit` with the first page and the count of each run.
template <typename Visit>
void forEachRun(const std::set<std::uint64_t> &pages, Visit visit) {
  for (auto next = pages.begin(); next != pages.end();) {
    const std::uint64_t first = *next;
    std::uint64_t count = 0;
    for (; next != pages.end() && *next == first + count; ++next)
      ++count;
    visit(first, count);
  }
}

bool mapRun(std::uint64_t first, std::uint64_t count) {
  if (mmap(at(first * page), count * page, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
    return false;
  for (std::uint64_t each = first; each < first + count; ++each)
    mappedPages().insert(each);
  return true;
}

} // namespace

std::vector<std::span<char>> mapRecording(const v1::Recording &recording) {
  const std::set<std::uint64_t> pages = pagesOf(recording);
  std::set<std::uint64_t> missing;
  std::ranges::set_difference(pages, mappedPages(), std::inserter(missing, missing.end()));
  forEachRun(missing, [](std::uint64_t first, std::uint64_t count) {
    if (!mapRun(first, count))
      throw Failure(v1::Error::NO_VALID_INPUT,
                    errno == EEXIST ? "the worker has memory of its own where the program had its data"
                                    : std::string("cannot map the recording: ") + std::strerror(errno));
  });
  std::vector<std::span<char>> regions;
  forEachRun(pages, [&](std::uint64_t first, std::uint64_t count) {
    regions.emplace_back(at(first * page), count * page);
  });
  return regions;
}

std::vector<std::span<char>> mapPassed(const std::vector<char *> &addresses) {
  std::vector<std::span<char>> added;
  for (const char *address : addresses)
    // The last masked access may reach into the next page.
    for (const std::uint64_t each : {0, 1}) {
      const std::uint64_t number = (reinterpret_cast<std::uintptr_t>(address) / page) + each;
      if (number * page >= lowest && number * page < highest && mapRun(number, 1))
        std::ranges::fill(added.emplace_back(at(number * page), page), 0);
    }
  return added;
}

std::span<char> bytesOf(const v1::Recording::Span &span) {
  return {at(span.address()), span.size()};
}

void restoreMemory(const RecordedCall &call) {
  for (const v1::Recording::Span &span : call.memory())
    std::memcpy(at(span.address()), span.contents().data(), span.contents().size());
}

void flushFromCaches(std::span<char> bytes) {
  for (std::size_t offset = 0; offset < bytes.size(); offset += lineBytes)
    host::flushCacheLine(&bytes[offset]);
}

void flushMemory(const RecordedCall &call) {
  for (const v1::Recording::Span &span : call.memory())
    flushFromCaches(bytesOf(span));
  host::awaitFlushes();
}

std::vector<MemoryPatch> patchesFor(const RecordedCall &call) {
  std::vector<MemoryPatch> patches;
  for (const v1::Recording::Span &span : call.memory())
    for (std::uint64_t offset = 0; offset < span.contents().size(); offset += lineBytes) {
      const std::string_view line = std::string_view(span.contents()).substr(offset, lineBytes);
      char *address = at(span.address() + offset);
      if (std::memcmp(address, line.data(), line.size()) == 0)
        continue;
      if (offset > 0 && !patches.empty() && patches.back().address + patches.back().bytes.size() == address)
        patches.back().bytes = {patches.back().bytes.data(), patches.back().bytes.size() + line.size()};
      else
        patches.push_back({address, line});
    }
  return patches;
}

} // namespace looptune
