#include "daemon/worker/execute/heap.h"

#include "daemon/worker/execute/tracer.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <new>
#include <sys/mman.h>

namespace looptune::heap {
namespace {

constexpr std::size_t capacity = Input::byteLimit;

/// It lies just before its block.
struct alignas(std::max_align_t) Header {
  Header *previous;
  /// Where the heap ended before this block.
  std::size_t start;
  std::size_t size;
  bool live;
};

char *memory = nullptr;
bool active = false;
std::size_t top = 0;
std::size_t touched = 0;
Header *last = nullptr;
long kept = 0;

Header *headerOf(void *block) {
  return static_cast<Header *>(block) - 1;
}

void *noted(void *block, std::size_t size, bool isSet) {
  Tracer::noteObject(block, size, isSet);
  return block;
}

void *allocate(std::size_t alignment, std::size_t size) {
  alignment = std::max(alignment, alignof(Header));
  if (!active) {
    ++kept;
    return noted(alignment > alignof(std::max_align_t) ? std::aligned_alloc(alignment, size)
                                                       : std::malloc(size),
                 size, false);
  }
  const std::size_t offset = (top + sizeof(Header) + alignment - 1) / alignment * alignment;
  if (size > capacity || offset > capacity - size)
    return nullptr;
  last = new (headerOf(memory + offset)) Header{last, top, size, true};
  top = offset + size;
  touched = std::max(touched, top);
  // What is never set here holds zeros for every variant.
  return noted(memory + offset, size, true);
}

void release(void *block) {
  if (contains(block)) {
    headerOf(block)->live = false;
    for (; last && !last->live; last = last->previous)
      top = last->start;
  } else if (block && !(active && arena::find(static_cast<char *>(block)))) {
    --kept;
    std::free(block);
  }
}

void *allocatePlain(std::size_t size) {
  return allocate(1, size);
}

void *allocateZeros(std::size_t count, std::size_t size) {
  if (!active) {
    ++kept;
    return noted(std::calloc(count, size), count * size, true);
  }
  void *block = __builtin_mul_overflow(count, size, &size) ? nullptr : allocatePlain(size);
  return block ? std::memset(block, 0, size) : nullptr;
}

void *reallocate(void *old, std::size_t size) {
  if (old && !contains(old))
    return noted(std::realloc(old, size), size, true);
  void *block = allocatePlain(size);
  if (block && old) {
    std::memcpy(block, old, std::min(size, headerOf(old)->size));
    release(old);
  }
  return block;
}

void *newAligned(std::size_t size, std::size_t alignment) {
  if (void *block = allocate(alignment, size))
    return block;
  throw std::bad_alloc();
}

void *newPlain(std::size_t size) {
  return newAligned(size, 1);
}

int allocateInto(void **block, std::size_t alignment, std::size_t size) {
  return (*block = allocate(alignment, size)) ? 0 : ENOMEM;
}

} // namespace

void *replacement(std::string_view name) {
  // The forms of `delete` differ only in arguments that come after the pointer.
  if (name == "free" || name.starts_with("_ZdlPv") || name.starts_with("_ZdaPv"))
    return reinterpret_cast<void *>(release);
  static const std::map<std::string_view, void *> functions{
      {"malloc", reinterpret_cast<void *>(allocatePlain)},
      {"calloc", reinterpret_cast<void *>(allocateZeros)},
      {"realloc", reinterpret_cast<void *>(reallocate)},
      {"aligned_alloc", reinterpret_cast<void *>(allocate)},
      {"posix_memalign", reinterpret_cast<void *>(allocateInto)},
      {"_Znwm", reinterpret_cast<void *>(newPlain)},
      {"_Znam", reinterpret_cast<void *>(newPlain)},
      {"_ZnwmSt11align_val_t", reinterpret_cast<void *>(newAligned)},
      {"_ZnamSt11align_val_t", reinterpret_cast<void *>(newAligned)}};
  return functions.contains(name) ? functions.at(name) : nullptr;
}

bool hasLeaked() {
  return kept > 0;
}

void setActive(bool wanted) {
  if (wanted && !memory)
    if (void *mapped = mmap(nullptr, capacity, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        mapped != MAP_FAILED)
      memory = static_cast<char *>(mapped);
  active = wanted && memory;
}

bool isActive() {
  return active;
}

void reset(bool wipe) {
  if (wipe && touched > 0)
    std::memset(memory, 0, std::exchange(touched, 0));
  top = 0;
  last = nullptr;
  kept = 0;
}

bool contains(const void *address) {
  return memory &&
         reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(memory) < capacity;
}

std::vector<std::span<char>> liveBlocks() {
  std::vector<std::span<char>> blocks;
  for (Header *header = last; header; header = header->previous)
    if (header->live)
      blocks.emplace_back(reinterpret_cast<char *>(header + 1), header->size);
  return blocks;
}

} // namespace looptune::heap
