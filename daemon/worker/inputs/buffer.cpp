#include "daemon/worker/inputs/buffer.h"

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

constexpr std::uintptr_t regionBytes = std::uintptr_t{1} << 44;

/// A range of equal slots. It is not reserved with mmap, because `ulimit -v` would forbid that.
class Region {
public:
  Region(std::uintptr_t start, int slotBits)
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      : slotBits_(slotBits), start_(reinterpret_cast<char *>(start)) {}

  char *claim(Buffer &buffer) {
    if (freeSlots_.empty()) {
      if (owners_.size() == regionBytes >> slotBits_)
        return nullptr;
      freeSlots_.push_back(owners_.size());
      owners_.push_back(nullptr);
    }
    const std::size_t slot = freeSlots_.back();
    freeSlots_.pop_back();
    owners_[slot] = &buffer;
    // Stagger the buffers, or they would all compete for the same TLB sets.
    const std::size_t stagger = slot * 37 % 509 * pageBytes;
    return start_ + (slot << slotBits_) + (std::size_t{1} << (slotBits_ - 2)) + stagger;
  }

  void release(const Buffer &buffer) {
    const std::size_t slot = slotOf(buffer.base);
    if (!buffer.pages.empty())
      munmap(start_ + (slot << slotBits_), std::size_t{1} << slotBits_);
    owners_[slot] = nullptr;
    freeSlots_.push_back(slot);
  }

  [[nodiscard]] Buffer *find(const char *address) const {
    const std::size_t slot = slotOf(address);
    return slot < owners_.size() ? owners_[slot] : nullptr;
  }

private:
  [[nodiscard]] std::size_t slotOf(const char *address) const {
    return (reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start_)) >>
           slotBits_;
  }

  int slotBits_;
  char *start_ = nullptr;
  std::vector<Buffer *> owners_;
  std::vector<std::size_t> freeSlots_;
};

/// Every pointer on a touched page gets a buffer, so there may be very many repeated ones.
Region &regionFor(bool repeated) {
  static Region large(start, 30);
  static Region small(start + regionBytes, 24);
  return repeated ? small : large;
}

} // namespace

char *claim(Buffer &buffer) {
  return regionFor(buffer.repeated).claim(buffer);
}

bool map(char *page) {
  return mmap(page, pageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
              0) != MAP_FAILED;
}

void release(const Buffer &buffer) {
  regionFor(buffer.repeated).release(buffer);
}

Buffer *find(const char *address) {
  Buffer *buffer = regionFor(false).find(address);
  return buffer ? buffer : regionFor(true).find(address);
}

} // namespace arena
} // namespace looptune
