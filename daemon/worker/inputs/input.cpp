#include "daemon/worker/inputs/input.h"

#include "daemon/worker/sandbox/faults.h"
#include "proto/failure.h"

#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>

namespace looptune {
namespace {

using Kind = Shape::Kind;
using Plan = Recipe::Plan;

std::int64_t sizeOf(const Plan &plan) {
  return static_cast<std::int64_t>(plan.shape->size);
}

std::int64_t floorTo(std::int64_t value, std::int64_t unit) {
  return value - (((value % unit) + unit) % unit);
}

std::int64_t alignmentOf(const Shape &shape) {
  std::int64_t alignment = 1;
  if (shape.kind == Kind::Array)
    return alignmentOf(*shape.element);
  for (const Field &field : shape.fields)
    alignment = std::max(alignment, alignmentOf(*field.shape));
  return shape.kind == Kind::Struct ? alignment
                                    : std::max<std::int64_t>(static_cast<std::int64_t>(shape.size), 1);
}

} // namespace

bool Variation::isFinite() const {
  return !extremes && std::ranges::all_of(palettes, [](const Palette &palette) {
    return std::ranges::all_of(palette.values, [](long double each) { return std::abs(each) < FLT_MAX; });
  });
}

/// Writes the values of one stretch of a buffer.
class Filler {
public:
  Filler(Buffer &buffer, const Extent &stretch, std::uint64_t seed)
      : buffer_(buffer), stretch_(stretch), stream_(scramble(seed + buffer.identity)) {}

  void run() {
    const Plan &plan = *buffer_.plan;
    if (buffer_.role != Buffer::Role::Target) {
      fill(plan, 0, true);
    } else if (plan.given && plan.given->contents) {
      copy(*plan.given->contents, 0);
    } else {
      fillElements(plan, 0, stretch_, !buffer_.repeated && plan.shape->kind == Kind::Struct);
      // Terminate a made-up string.
      if (plan.shape->kind == Kind::Char && !plan.given)
        copy({"\0", 1}, buffer_.owner->recipe_->guess().size);
    }
  }

private:
  void copy(std::string_view bytes, std::int64_t offset) const {
    const std::int64_t begin = std::max(offset, stretch_.begin);
    const std::int64_t end = std::min(offset + std::ssize(bytes), stretch_.end);
    if (begin < end)
      std::memcpy(buffer_.base + begin, bytes.data() + (begin - offset), end - begin);
  }

  /// `alone` is for a parameter, a global or a field, as opposed to an element of an array.
  void fill(const Plan &plan, std::int64_t offset, bool alone) {
    const Shape &shape = *plan.shape;
    const bool unbounded =
        shape.kind == Kind::Array && shape.size == 0 && buffer_.role == Buffer::Role::Global;
    const Extent whole{offset, unbounded ? stretch_.end : offset + sizeOf(plan)};
    if (!whole.overlaps(stretch_))
      return;
    if (plan.given && plan.given->contents && (shape.kind == Kind::Array || shape.isNumber())) {
      copy(std::string_view(*plan.given->contents).substr(0, whole.size()), offset);
    } else if (shape.kind == Kind::Struct) {
      for (const Plan &part : plan.parts) {
        if (!part.field.endsRange())
          fill(part, offset + static_cast<std::int64_t>(part.field.offset), alone);
        else
          fillEnd(plan, part, offset, alone);
      }
    } else if (shape.kind == Kind::Array) {
      fillElements(plan.parts[0], offset,
                   {std::max(whole.begin, stretch_.begin), std::min(whole.end, stretch_.end)}, false);
    } else if (shape.kind == Kind::Pointer) {
      putPointer(buffer_.owner->targetOf(buffer_, plan, offset, !alone), offset);
    } else if (shape.isNumber() && shape.size <= sizeof(long double)) {
      std::array<char, sizeof(long double)> bytes{};
      if (alone)
        writeNumber(bytes.data(), shape, plan.scalar);
      else
        putElements(bytes.data(), 1, plan, offset);
      copy({bytes.data(), shape.size}, offset);
    }
  }

  void fillElements(const Plan &element, std::int64_t origin, const Extent &part, bool firstAlone) {
    const std::int64_t size = sizeOf(element);
    if (size == 0)
      return;
    for (std::int64_t at = origin + floorTo(part.begin - origin, size); at < part.end;) {
      const std::int64_t whole = element.shape->isNumber() && at >= part.begin ? (part.end - at) / size : 0;
      if (whole > 0)
        putElements(buffer_.base + at, whole, element, at);
      else
        fill(element, at, firstAlone && at == origin);
      at += std::max<std::int64_t>(whole, 1) * size;
    }
  }

  void putElements(char *address, std::uint64_t count, const Plan &element, std::int64_t offset) const {
    const Variation &variation = buffer_.owner->variation_;
    writeElements(address, count, element, stream_ + offset, variation.extremes);
    for (const Palette &palette : variation.palettes)
      if (palette.array.empty() || palette.array == buffer_.name())
        paintElements(address, count, element, stream_ + offset, palette);
  }

  void putPointer(const char *target, std::int64_t offset) const {
    copy({reinterpret_cast<const char *>(&target), sizeof target}, offset);
  }

  /// The pointer that ends a range, in the struct `owner` at `offset`. Its start may lie on another page.
  void fillEnd(const Plan &owner, const Plan &end, std::int64_t offset, bool alone) {
    const Plan &start = *std::ranges::find_if(owner.parts, [&](const Plan &part) {
      return part.field.offset == end.field.beginOffset && part.shape->kind == Kind::Pointer;
    });
    const char *begin = buffer_.owner->targetOf(
        buffer_, start, offset + static_cast<std::int64_t>(start.field.offset), !alone);
    // With spare capacity, a vector never reallocates, which would free memory that malloc does not own.
    constexpr std::int64_t spareBytes = std::int64_t{8} << 20;
    const auto element = static_cast<std::int64_t>(end.shape->element->size);
    const std::int64_t spare = end.field.role == Field::Role::Capacity ? floorTo(spareBytes, element) : 0;
    putPointer(begin ? begin + (static_cast<std::int64_t>(end.scalar) * element) + spare : nullptr,
               offset + static_cast<std::int64_t>(end.field.offset));
  }

  Buffer &buffer_;
  Extent stretch_;
  std::uint64_t stream_;
};

void Input::allocate(const Shape &frame, const Shape &result, const std::vector<GlobalImage> &globals) {
  setPageSupplier(supply);
  const Plan &framePlan = recipe_->plan(frame, "");
  const Plan &resultPlan = recipe_->plan(result, "the return value");
  Buffer *arguments = addBuffer({.role = Buffer::Role::Frame, .plan = &framePlan, .identity = 1});
  Buffer *returned =
      addBuffer({.role = Buffer::Role::Result, .plan = &resultPlan, .identity = 2, .madeUp = false});
  if (!arguments || !returned)
    throw Failure(v1::Error::NO_VALID_INPUT, "the inputs have too many buffers");
  for (Buffer *buffer : {arguments, returned})
    for (std::int64_t offset = 0; offset <= sizeOf(*buffer->plan); offset += pageBytes / 2)
      addPage(*buffer, buffer->base + offset);
  if (variation_.ownGlobals)
    for (const GlobalImage &image : globals)
      addGlobal(image);
}

Input::~Input() {
  for (const Buffer &buffer : buffers_)
    if (buffer.role != Buffer::Role::Global)
      arena::release(buffer);
}

Buffer *Input::addBuffer(Buffer buffer) {
  constexpr std::int64_t cacheLine = 64;
  Buffer &added = buffers_.emplace_back(std::move(buffer));
  added.owner = this;
  bytes_ += sizeof added;
  added.base = arena::claim(added);
  if (!added.base) {
    buffers_.pop_back();
    return nullptr;
  }
  // Vary the offset in the page, or 4K aliasing would make loads wait for unrelated stores.
  const std::int64_t lines = std::ssize(buffers_) * (13 + (2 * std::int64_t{variation_.placement}));
  std::int64_t offset = lines * cacheLine % pageBytes;
  if (added.role == Buffer::Role::Target && variation_.alignment == Variation::Alignment::Malloc)
    offset += 16;
  else if (added.role == Buffer::Role::Target && variation_.alignment == Variation::Alignment::Element)
    offset += alignmentOf(*added.plan->shape);
  const auto fixed = variation_.pageOffsets.find(added.identity);
  added.base += fixed == variation_.pageOffsets.end() ? offset : fixed->second;
  return &added;
}

void Input::addGlobal(const GlobalImage &image) {
  const Plan &plan = recipe_->plan(*image.shape, image.name);
  const std::int64_t size = std::ssize(image.initial);
  Buffer &buffer = buffers_.emplace_back(
      Buffer{.role = Buffer::Role::Global,
             .owner = this,
             .plan = &plan,
             .base = image.address,
             .identity = scramble(globals_.size() + 3),
             .madeUp = plan.given || image.initial.find_first_not_of('\0') == std::string::npos});
  globals_.emplace_back(&buffer, size);
  std::memcpy(buffer.base, image.initial.data(), size);
  if (buffer.madeUp)
    Filler(buffer, {0, size}, variation_.seed).run();
  for (std::int64_t offset = 0; offset < size; offset += pageBytes)
    buffer.pages[offset].assign(buffer.base + offset, std::min(pageBytes, size - offset));
}

char *Input::targetOf(Buffer &buffer, const Plan &pointer, std::int64_t offset, bool repeated) {
  if (const auto known = buffer.targets.find(offset); known != buffer.targets.end())
    return known->second;
  char *&target = buffer.targets[offset];
  const Shape *element = pointer.shape->element;
  // A list or a tree ends at its first node.
  for (const Buffer *above = &buffer; above && element; above = above->parent)
    if (above->plan->shape == element && element->kind == Kind::Struct)
      element = nullptr;
  if (!element)
    return nullptr;

  const std::uint64_t identity = scramble(buffer.identity + scramble(offset + 1));
  if (variation_.nulls.contains({pointer.path, element}) &&
      (!(repeated || buffer.repeated) || identity % 2 == 0))
    return nullptr;
  if (const auto &overlap = variation_.overlap;
      overlap && (overlap->alias == identity || overlap->target == identity)) {
    const Buffer *shared = find(overlap->target);
    if (!shared)
      shared = addBuffer({.parent = &buffer,
                          .plan = &recipe_->plan(*overlap->contents.second, overlap->contents.first),
                          .identity = overlap->target});
    return target = shared ? shared->base + (overlap->alias == identity ? overlap->shift : 0) : nullptr;
  }
  Buffer *added = addBuffer({.parent = &buffer,
                             .plan = &recipe_->plan(*element, pointer.path),
                             .identity = identity,
                             .repeated = repeated || buffer.repeated});
  return target = added ? added->base : nullptr;
}

bool Input::addPage(Buffer &buffer, const char *address) {
  const std::int64_t inPage =
      static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) % pageBytes);
  const std::int64_t offset = address - inPage - buffer.base;
  if (buffer.pages.contains(offset) || bytes_ >= byteLimit)
    return false;
  const int added =
      1 - static_cast<int>(buffer.pages.count(offset - pageBytes) + buffer.pages.count(offset + pageBytes));
  if (mappings_ + added > mostMappings || !arena::map(buffer.base + offset)) {
    buffer.mappingFailed = true;
    return false;
  }
  mappings_ += added;
  bytes_ += pageBytes;
  std::string &before = buffer.pages[offset];
  if (buffer.madeUp)
    Filler(buffer, {offset, offset + pageBytes}, variation_.seed).run();
  before.assign(buffer.base + offset, pageBytes);
  return true;
}

bool Input::supply(char *address) {
  Buffer *buffer = arena::find(address);
  if (!buffer || buffer->owner->frozen_)
    return false;
  try {
    return buffer->owner->addPage(*buffer, address);
  } catch (const std::exception &problem) {
    buffer->owner->pageError_ = problem.what();
    return false;
  }
}

const Buffer *Input::find(std::uint64_t identity) const {
  const auto found = std::ranges::find(buffers_, identity, &Buffer::identity);
  return found == buffers_.end() ? nullptr : &*found;
}

Buffer *Input::bufferAt(const char *address) {
  if (Buffer *buffer = arena::find(address))
    return buffer;
  for (const auto &[global, size] : globals_)
    if (std::less_equal<>()(global->base, address) && std::less<>()(address, global->base + size))
      return global;
  return nullptr;
}

void Input::addMargins() {
  for (std::size_t index = 0, count = buffers_.size(); index < count; ++index) {
    Buffer &buffer = buffers_[index];
    if (buffer.role == Buffer::Role::Target && !buffer.pages.empty() && buffer.targets.empty())
      addPage(buffer, buffer.base + buffer.pages.rbegin()->first + pageBytes);
  }
}

void Input::addPassed(const Input &traced, const std::vector<char *> &addresses) {
  std::map<std::uint64_t, Buffer *> own;
  for (Buffer &buffer : buffers_)
    own[buffer.identity] = &buffer;
  for (const char *address : addresses)
    if (const Buffer *seen = arena::find(address);
        seen && seen->owner == &traced && own.contains(seen->identity)) {
      Buffer &buffer = *own[seen->identity];
      // Buffers start elsewhere in their pages from one input to the next.
      for (const std::int64_t shift : {-pageBytes, std::int64_t{0}, pageBytes})
        if (const char *place = buffer.base + (address - seen->base) + shift; arena::find(place) == &buffer)
          addPage(buffer, place);
    }
}

void Input::restore() const {
  for (const Buffer &buffer : buffers_)
    for (const auto &[offset, bytes] : buffer.pages)
      std::memcpy(buffer.base + offset, bytes.data(), bytes.size());
}

void Input::refill(Buffer &buffer, const Extent &extent, std::uint64_t seed) {
  for (const auto &[offset, bytes] : buffer.pages)
    if (const Extent part{std::max(offset, extent.begin), std::min(offset + std::ssize(bytes), extent.end)};
        !part.empty())
      Filler(buffer, part, seed).run();
}

} // namespace looptune
