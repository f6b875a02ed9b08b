#include "daemon/worker/run/buffer.h"

#include "proto/failure.h"

#include <sys/mman.h>

namespace looptune {

const Shape *Buffer::leafAt(std::int64_t offset, std::string &path) const {
  const Shape *element = plan->shape;
  const bool array = role == Role::Target || element->kind == Shape::Kind::Array;
  while (element->kind == Shape::Kind::Array)
    element = element->element;
  const auto size = std::max<std::int64_t>(static_cast<std::int64_t>(element->size), 1);
  const std::int64_t within = ((offset % size) + size) % size;
  path = array ? name() + "[" + std::to_string((offset - within) / size) + "]" : name();
  return element->leafAt(within, path);
}

namespace arena {
namespace {

constexpr int roomBits = 30;
constexpr std::size_t rooms = std::size_t{1} << 15;
constexpr int reserveOnly = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

char *start = nullptr;

std::vector<Buffer *> &tenants() {
  static std::vector<Buffer *> all;
  return all;
}

std::vector<std::size_t> &vacant() {
  static std::vector<std::size_t> all;
  return all;
}

std::size_t roomOf(const char *address) {
  return (reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start)) >> roomBits;
}

} // namespace

char *claim(Buffer &buffer) {
  if (!start) {
    void *reserved = mmap(nullptr, rooms << roomBits, PROT_NONE, reserveOnly, -1, 0);
    if (reserved == MAP_FAILED)
      throw Failure(v1::Error::INTERNAL, "cannot reserve address space for inputs; is `ulimit -v` set?");
    start = static_cast<char *>(reserved);
  }
  if (vacant().empty()) {
    if (tenants().size() == rooms)
      return nullptr;
    vacant().push_back(tenants().size());
    tenants().push_back(nullptr);
  }
  const std::size_t room = vacant().back();
  vacant().pop_back();
  tenants()[room] = &buffer;
  // Staggered, or all buffers would compete for the same sets of the TLB.
  const std::size_t stagger = room * 37 % 509 * pageBytes;
  return start + (room << roomBits) + (std::size_t{1} << (roomBits - 2)) + stagger;
}

void release(const Buffer &buffer) {
  const std::size_t room = roomOf(buffer.base);
  if (!buffer.pages.empty())
    std::ignore = mmap(start + (room << roomBits), std::size_t{1} << roomBits, PROT_NONE,
                       reserveOnly | MAP_FIXED, -1, 0);
  tenants()[room] = nullptr;
  vacant().push_back(room);
}

Buffer *find(const char *address) {
  const std::size_t room = roomOf(address);
  return room < tenants().size() ? tenants()[room] : nullptr;
}

} // namespace arena
} // namespace looptune
