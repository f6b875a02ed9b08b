#pragma once

#include "daemon/worker/execute/program.h"
#include "daemon/worker/execute/scrutiny.h"
#include "daemon/worker/inputs/input.h"

#include <array>
#include <string_view>

namespace looptune {

/// What one call of the instrumented code did. What it touched is noted in the input's buffers.
struct Trace {
  struct Loop {
    std::uint64_t entries = 0;
    std::uint64_t iterations = 0;
    /// The first dependence seen between iterations, if the loop is one of `dependencesIn`.
    const char *dependenceAt = nullptr;
    std::uint64_t distance = 0;

    [[nodiscard]] double tripCount() const {
      return entries > 0 ? static_cast<double>(iterations) / static_cast<double>(entries) : 0;
    }
  };
  /// As wire::Observations::Tally.
  struct Tally {
    unsigned loop = 0;
    unsigned slot = 0;
    std::int64_t value = 0;
    std::uint64_t count = 0;
    bool varies = false;
  };

  std::vector<Loop> loops;
  std::vector<Tally> tallies;
  /// For each of the program's branches, 1 if it was taken.
  std::vector<std::uint8_t> taken;
  std::uint64_t accesses = 0;
  /// An address in each page that a conditional access could touch, whether or not its condition held.
  std::vector<char *> passed;
  /// The call overflowed, shifted too far, broke an assumption or an alignment, or the like.
  bool undefined = false;
  /// It reached the request's limit on accesses, or had one and ran out of time.
  bool gaveUp = false;
};

/// Collects the instrumented code's callbacks while it exists. It allocates nothing while the code runs, so a
/// time-out may safely interrupt it anywhere.
class Tracer {
public:
  /// The size of a stored floating-point value, and the number of the store that last wrote it.
  struct Real {
    std::size_t size = 0;
    unsigned store = 0;
  };
  /// Keyed by address.
  using Reals = std::map<const char *, Real>;

  /// `input` is null for recorded memory. The request says where to look for dependences and when to give up.
  /// Filling `reals` does allocate.
  Tracer(Input *input, const Program &program, const wire::Prepare &request, Scrutiny *scrutiny = nullptr,
         Reals *reals = nullptr);
  Tracer(const Tracer &) = delete;
  Tracer &operator=(const Tracer &) = delete;
  ~Tracer();

  [[nodiscard]] Trace result() const;

  /// The address for one of the trace symbols, or null for any other name.
  static void *hook(std::string_view name);
  /// Tells the Scrutiny, if there is one, of memory that the code may use.
  static void noteObject(void *address, std::uint64_t size, bool isSet);

private:
  /// The iterations that loaded and stored one byte. Their numbering continues across entries to the loop.
  struct Shadow {
    const char *address = nullptr;
    std::uint64_t loaded = 0;
    std::uint64_t stored = 0;
  };
  struct DependenceFinder {
    unsigned loop = 0;
    std::uint64_t iteration = 0;
    /// The first iteration of the present entry; 0 outside the loop.
    std::uint64_t first = 0;
    std::vector<Shadow> table;
    /// The previous table, kept from when it filled up.
    std::vector<Shadow> older;
    std::size_t used = 0;
  };

  void access(const char *address, std::uint64_t size, std::uint32_t alignment, std::uint32_t aliasClass,
              bool store);
  Buffer *bufferAt(const char *address);
  void pass(char *address);
  void tally(unsigned loop, unsigned slot, std::int64_t value);
  static Shadow &slotOf(std::vector<Shadow> &table, const char *address);
  void shadow(DependenceFinder &finder, const char *address, bool store);
  DependenceFinder *finderOf(unsigned loop);

  Input *input_;
  Scrutiny *scrutiny_;
  Reals *reals_;
  Trace trace_;
  std::vector<DependenceFinder> finders_;
  std::uint64_t accessesLeft_ = UINT64_MAX;
  std::uint64_t patience_ = UINT64_MAX;
  /// A hash table of recently passed pages, to avoid listing them again.
  std::array<std::uintptr_t, 4096> recentPages_{};
  /// A hash table of buffers by the upper bits of their addresses.
  std::array<std::pair<std::uintptr_t, Buffer *>, 64> recentBuffers_{};
};

} // namespace looptune
