#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace looptune {

/// Watches a traced call more closely than a Tracer does, for inputs that may break the function's
/// preconditions. It ends the call before a store outside every known object, which could damage the bench.
/// Like a Tracer, it allocates nothing while the code runs.
class Scrutiny {
public:
  /// An access, or the start of a scope.
  struct Event {
    enum class Kind : std::uint8_t { Load, Store, Scope };

    const char *address = nullptr;
    std::uint32_t size = 0;
    /// Of the alias class, or of the scope.
    std::uint32_t number = 0;
    Kind kind = Kind::Load;
  };

  struct Options {
    bool stopsAtStrayStore = true;
    /// How many of the first events to keep.
    std::size_t events = 0;
    /// What to fill locals and allocated memory with.
    std::optional<std::uint8_t> junk;
  };

  explicit Scrutiny(const Options &options);

  void addObject(char *address, std::uint64_t size, bool isSet);
  /// `inInput` says that the address is known to be valid.
  void note(const Event &event, bool inInput);
  void noteOverrun() { strayed_ = true; }

  [[nodiscard]] std::uint8_t junk() const { return options_.junk.value_or(0); }
  /// Whether an access lay outside its object, or in memory that only a library knows of.
  [[nodiscard]] bool strayed() const { return strayed_; }
  [[nodiscard]] const std::vector<Event> &events() const { return events_; }

private:
  struct Object {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
  };

  bool isInObject(const Event &event);

  Options options_;
  std::vector<Object> objects_;
  std::vector<Event> events_;
  bool strayed_ = false;
};

} // namespace looptune
