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

constexpr int reserveOnly = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

/// Rooms of one size.
class Wing {
public:
  Wing(int roomBits, std::size_t rooms) : roomBits_(roomBits), rooms_(rooms) {
    void *reserved = mmap(nullptr, rooms << roomBits, PROT_NONE, reserveOnly, -1, 0);
    if (reserved == MAP_FAILED)
      throw Failure(v1::Error::INTERNAL, "cannot reserve address space for inputs; is `ulimit -v` set?");
    start_ = static_cast<char *>(reserved);
  }

  char *claim(Buffer &buffer) {
    if (vacant_.empty()) {
      if (tenants_.size() == rooms_)
        return nullptr;
      vacant_.push_back(tenants_.size());
      tenants_.push_back(nullptr);
    }
    const std::size_t room = vacant_.back();
    vacant_.pop_back();
    tenants_[room] = &buffer;
    // Staggered, or all buffers would compete for the same sets of the TLB.
    const std::size_t stagger = room * 37 % 509 * pageBytes;
    return start_ + (room << roomBits_) + (std::size_t{1} << (roomBits_ - 2)) + stagger;
  }

  void release(const Buffer &buffer) {
    const std::size_t room = roomOf(buffer.base);
    if (!buffer.pages.empty())
      std::ignore = mmap(start_ + (room << roomBits_), std::size_t{1} << roomBits_, PROT_NONE,
                         reserveOnly | MAP_FIXED, -1, 0);
    tenants_[room] = nullptr;
    vacant_.push_back(room);
  }

  [[nodiscard]] Buffer *find(const char *address) const {
    const std::size_t room = roomOf(address);
    return room < tenants_.size() ? tenants_[room] : nullptr;
  }

private:
  [[nodiscard]] std::size_t roomOf(const char *address) const {
    return (reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start_)) >>
           roomBits_;
  }

  int roomBits_;
  std::size_t rooms_;
  char *start_ = nullptr;
  std::vector<Buffer *> tenants_;
  std::vector<std::size_t> vacant_;
};

/// Every pointer on a touched page gets a buffer, so there may be very many repeated ones.
Wing &wingFor(bool repeated) {
  static Wing large(30, std::size_t{1} << 14);
  static Wing small(24, std::size_t{1} << 21);
  return repeated ? small : large;
}

} // namespace

char *claim(Buffer &buffer) {
  return wingFor(buffer.repeated).claim(buffer);
}

void release(const Buffer &buffer) {
  wingFor(buffer.repeated).release(buffer);
}

Buffer *find(const char *address) {
  Buffer *buffer = wingFor(false).find(address);
  return buffer ? buffer : wingFor(true).find(address);
}

} // namespace arena
} // namespace looptune
