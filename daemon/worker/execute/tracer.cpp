#include "daemon/worker/execute/tracer.h"

#include "daemon/worker/sandbox/faults.h"
#include "passes/extract/trace.h"

#include <utility>

namespace looptune {
namespace {

Tracer *current = nullptr;
bool undefinedFlag = false;
bool overrunFlag = false;
std::uint8_t *takenBranches = nullptr;
std::uint8_t junkByte = 0;

/// A DependenceFinder starts a new table when its table is half full. It keeps the previous one, so it always
/// remembers at least the last 32 KiB that were accessed.
constexpr std::size_t shadowEntries = std::size_t{1} << 16;

template <typename Function>
void *addressOf(Function function) {
  return reinterpret_cast<void *>(+function);
}

} // namespace

Tracer::Tracer(Input *input, const Program &program, const wire::Prepare &request, Scrutiny *scrutiny,
               Reals *reals)
    : input_(input), scrutiny_(scrutiny), reals_(reals) {
  constexpr std::size_t mostPassed = 8192;
  constexpr std::size_t mostTallies = 256;
  trace_.loops.resize(program.loops);
  trace_.taken.resize(program.probes.branches_size());
  trace_.passed.reserve(mostPassed);
  trace_.tallies.reserve(mostTallies);
  // About a tenth of a second.
  constexpr std::uint64_t accessesForAdvice = std::uint64_t{1} << 22;
  if (request.dependences_for_advice())
    accessesLeft_ = accessesForAdvice;
  if (request.most_accesses() > 0)
    patience_ = request.most_accesses();
  for (const unsigned loop : request.dependences_in())
    finders_.push_back({.loop = loop,
                        .table = std::vector<Shadow>(shadowEntries),
                        .older = std::vector<Shadow>(shadowEntries)});
  undefinedFlag = overrunFlag = false;
  takenBranches = trace_.taken.data();
  junkByte = scrutiny ? scrutiny->junk() : 0;
  current = this;
  if (!input)
    return;
  for (Buffer &buffer : input->buffers()) {
    buffer.loaded = buffer.stored = {};
    if (buffer.plan->shape->kind == Shape::Kind::Struct && !buffer.repeated)
      buffer.loadedFields.assign(std::min<std::size_t>(buffer.plan->shape->size, shadowEntries), false);
  }
}

Tracer::~Tracer() {
  if (scrutiny_ && overrunFlag)
    scrutiny_->noteOverrun();
  current = nullptr;
}

Trace Tracer::result() const {
  Trace trace = trace_;
  trace.undefined |= undefinedFlag;
  return trace;
}

Tracer::DependenceFinder *Tracer::finderOf(unsigned loop) {
  const auto found = std::ranges::find(finders_, loop, &DependenceFinder::loop);
  return found == finders_.end() ? nullptr : &*found;
}

inline Buffer *Tracer::bufferAt(const char *address) {
  // No two buffers of the arena share a span of this size, and no global lies there.
  constexpr unsigned spanBits = 24;
  const std::uintptr_t span = reinterpret_cast<std::uintptr_t>(address) >> spanBits;
  auto &[known, buffer] = recentBuffers_[(span ^ (span >> 6)) % recentBuffers_.size()];
  if (known == span)
    return buffer;
  Buffer *found = input_ ? input_->bufferAt(address) : nullptr;
  if (found && found->role != Buffer::Role::Global)
    std::tie(known, buffer) = std::pair(span, found);
  return found;
}

[[gnu::always_inline]] inline void Tracer::access(const char *address, std::uint64_t size,
                                                  std::uint32_t alignment, std::uint32_t aliasClass,
                                                  bool store) {
  constexpr std::uint64_t widestShadowed = 64;
  if (size == 0)
    return;
  if (++trace_.accesses == patience_)
    timeOutClientCode();
  trace_.undefined |= (reinterpret_cast<std::uintptr_t>(address) & (alignment - 1)) != 0;
  Buffer *buffer = bufferAt(address);
  using Kind = Scrutiny::Event::Kind;
  if (scrutiny_)
    scrutiny_->note({address, static_cast<std::uint32_t>(std::min<std::uint64_t>(size, UINT32_MAX)),
                     aliasClass, store ? Kind::Store : Kind::Load},
                    buffer != nullptr);
  if (buffer) {
    const std::int64_t offset = address - buffer->base;
    Extent &extent = store ? buffer->stored : buffer->loaded;
    // Most accesses widen nothing, and a store for each would make the next one wait.
    if (const std::int64_t end = offset + static_cast<std::int64_t>(size);
        offset < extent.begin || end > extent.end)
      extent = extent.with({offset, end});
    if (!store && static_cast<std::size_t>(offset) < buffer->loadedFields.size())
      buffer->loadedFields[offset] = true;
  }
  if (accessesLeft_ == 0 || finders_.empty())
    return;
  --accessesLeft_;
  for (DependenceFinder &finder : finders_)
    if (finder.first != 0 && !trace_.loops[finder.loop].dependenceAt)
      for (std::uint64_t byte = 0; byte < std::min(size, widestShadowed); ++byte)
        shadow(finder, address + byte, store);
}

void Tracer::pass(char *address) {
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(address) / pageBytes;
  if (std::exchange(recentPages_[(page * 0x9E3779B97F4A7C15 >> 40) % recentPages_.size()], page) != page &&
      trace_.passed.size() < trace_.passed.capacity())
    trace_.passed.push_back(address);
}

void Tracer::tally(unsigned loop, unsigned slot, std::int64_t value) {
  constexpr int mostValues = 4;
  int values = 0;
  Trace::Tally *last = nullptr;
  for (Trace::Tally &each : trace_.tallies)
    if (each.loop == loop && each.slot == slot) {
      if (each.value == value)
        return void(++each.count);
      last = &each;
      ++values;
    }
  if (values < mostValues && trace_.tallies.size() < trace_.tallies.capacity())
    trace_.tallies.push_back({loop, slot, value, 1});
  else if (last)
    last->varies = true;
}

Tracer::Shadow &Tracer::slotOf(std::vector<Shadow> &table, const char *address) {
  // Adjacent addresses get adjacent slots, which keeps the table in the cache.
  const auto bits = reinterpret_cast<std::uintptr_t>(address);
  std::size_t slot = (((bits >> 6) * 0x9E3779B97F4A7C15) >> 40) + (bits & 63);
  while (table[slot %= shadowEntries].address && table[slot].address != address)
    slot += 67;
  return table[slot];
}

void Tracer::shadow(DependenceFinder &finder, const char *address, bool store) {
  if (finder.used == shadowEntries / 2) {
    finder.older.swap(finder.table);
    std::ranges::fill(finder.table, Shadow());
    finder.used = 0;
  }
  Shadow &seen = slotOf(finder.table, address);
  if (!seen.address) {
    ++finder.used;
    seen = slotOf(finder.older, address);
    seen.address = address;
  }
  for (const std::uint64_t earlier : {seen.stored, store ? seen.loaded : 0})
    if (Trace::Loop &loop = trace_.loops[finder.loop];
        earlier >= finder.first && earlier < finder.iteration && !loop.dependenceAt) {
      loop.dependenceAt = address;
      loop.distance = finder.iteration - earlier;
    }
  // Keep the earliest load since the loop was entered, or a load just before a store would hide it.
  if (store)
    seen.stored = finder.iteration;
  else if (seen.loaded < finder.first)
    seen.loaded = finder.iteration;
}

void Tracer::noteObject(void *address, std::uint64_t size, bool isSet) {
  if (address && current && current->scrutiny_)
    current->scrutiny_->addObject(static_cast<char *>(address), size, isSet);
}

void *Tracer::hook(std::string_view name) {
  if (name == trace_symbols::overrun)
    return &overrunFlag;
  if (name == trace_symbols::taken)
    return static_cast<void *>(&takenBranches);
  if (name == trace_symbols::junk)
    return &junkByte;
  if (name == trace_symbols::object)
    return addressOf([](char *address, std::uint64_t size, std::uint32_t isSet) {
      noteObject(address, size, isSet != 0);
    });
  if (name == trace_symbols::scope)
    return addressOf([](std::uint32_t scope) {
      if (current->scrutiny_)
        current->scrutiny_->note({.number = scope, .kind = Scrutiny::Event::Kind::Scope}, false);
    });
  if (name == trace_symbols::nullTest)
    return addressOf([](const char *pointer) {
      if (Buffer *buffer = current->input_ ? arena::find(pointer) : nullptr;
          buffer && buffer->base == pointer)
        buffer->testedForNull = true;
    });
  if (name == trace_symbols::undefined)
    return &undefinedFlag;
  if (name == trace_symbols::load)
    return addressOf(
        [](const char *address, std::uint64_t size, std::uint32_t alignment, std::uint32_t aliasClass) {
          current->access(address, size, alignment, aliasClass, false);
        });
  if (name == trace_symbols::store)
    return addressOf(
        [](const char *address, std::uint64_t size, std::uint32_t alignment, std::uint32_t aliasClass) {
          current->access(address, size, alignment, aliasClass, true);
        });
  if (name == trace_symbols::storeReal)
    return addressOf(
        [](const char *address, std::uint64_t size, std::uint32_t elementBytes, std::uint32_t store) {
          for (std::uint64_t offset = 0; current->reals_ && offset < size; offset += elementBytes)
            (*current->reals_)[address + offset] = {elementBytes, store};
        });
  if (name == trace_symbols::pass)
    return addressOf([](char *address) { current->pass(address); });
  if (name == trace_symbols::tally)
    return addressOf([](std::uint32_t loop, std::uint32_t slot, std::int64_t value) {
      current->tally(loop, slot, value);
    });
  if (name == trace_symbols::enter)
    return addressOf([](std::uint32_t loop) {
      ++current->trace_.loops[loop].entries;
      if (DependenceFinder *finder = current->finderOf(loop))
        finder->first = finder->iteration + 1;
    });
  if (name == trace_symbols::iterate)
    return addressOf([](std::uint32_t loop) {
      ++current->trace_.loops[loop].iterations;
      if (DependenceFinder *finder = current->finderOf(loop))
        ++finder->iteration;
    });
  if (name == trace_symbols::leave)
    return addressOf([](std::uint32_t loop, std::uint32_t ranBody) {
      current->trace_.loops[loop].iterations -= ranBody != 0 ? 0 : 1;
      if (DependenceFinder *finder = current->finderOf(loop))
        finder->first = 0;
    });
  return nullptr;
}

} // namespace looptune
