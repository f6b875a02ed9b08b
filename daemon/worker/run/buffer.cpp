#include "daemon/worker/run/buffer.h"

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

constexpr std::uintptr_t wingBytes = std::uintptr_t{1} << 44;

/// Rooms of one size. Nothing reserves them, which `ulimit -v` would forbid.
class Wing {
public:
  Wing(std::uintptr_t start, int roomBits)
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      : roomBits_(roomBits), rooms_(wingBytes >> roomBits), start_(reinterpret_cast<char *>(start)) {}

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
      munmap(start_ + (room << roomBits_), std::size_t{1} << roomBits_);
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
  static Wing large(start, 30);
  static Wing small(start + wingBytes, 24);
  return repeated ? small : large;
}

} // namespace

char *claim(Buffer &buffer) {
  return wingFor(buffer.repeated).claim(buffer);
}

bool map(char *page) {
  return mmap(page, pageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
              0) != MAP_FAILED;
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
