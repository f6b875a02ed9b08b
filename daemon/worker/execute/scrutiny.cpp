#include "daemon/worker/execute/scrutiny.h"

#include "daemon/worker/inputs/input.h"
#include "daemon/worker/sandbox/faults.h"

#include <cerrno>
#include <cstring>

namespace looptune {

Scrutiny::Scrutiny(const Options &options) : options_(options) {
  constexpr std::size_t mostObjects = 4096;
  objects_.reserve(mostObjects);
  events_.reserve(options.events);
  addObject(reinterpret_cast<char *>(&errno), sizeof errno, true);
}

void Scrutiny::addObject(char *address, std::uint64_t size, bool isSet) {
  // The size of a local array may be any number, and a negative one moves the stack the wrong way.
  if (!isSet && size > Input::byteLimit)
    timeOutClientCode();
  const auto begin = reinterpret_cast<std::uintptr_t>(address);
  // What lay there before has been freed, or its function has returned.
  std::erase_if(objects_, [&](const Object &each) { return each.begin < begin + size && begin < each.end; });
  if (size > 0 && objects_.size() < objects_.capacity())
    objects_.push_back({begin, begin + size});
  if (!isSet && options_.junk)
    std::memset(address, *options_.junk, size);
}

bool Scrutiny::isInObject(const Event &event) {
  const auto begin = reinterpret_cast<std::uintptr_t>(event.address);
  const auto found = std::ranges::find_if(
      objects_, [&](const Object &each) { return each.begin <= begin && begin + event.size <= each.end; });
  if (found == objects_.end())
    return false;
  // The objects in use move to the front.
  std::rotate(objects_.begin(), found, found + 1);
  return true;
}

void Scrutiny::note(const Event &event, bool inInput) {
  if (events_.size() < options_.events)
    events_.push_back(event);
  if (inInput || event.kind == Event::Kind::Scope || isInObject(event))
    return;
  strayed_ = true;
  if (event.kind == Event::Kind::Store && options_.stopsAtStrayStore)
    timeOutClientCode();
}

} // namespace looptune
