#pragma once

#include "daemon/worker/run/input.h"

#include <array>
#include <string_view>

namespace looptune {

/// What one call of the instrumented code did. What it touched is noted in the input's buffers.
struct Trace {
  struct Loop {
    std::uint64_t entries = 0;
    std::uint64_t iterations = 0;
    /// The first dependence between iterations that showed, if the loop was watched.
    const char *dependenceAt = nullptr;
    std::uint64_t distance = 0;

    [[nodiscard]] double tripCount() const {
      return entries > 0 ? static_cast<double>(iterations) / static_cast<double>(entries) : 0;
    }
  };
  std::vector<Loop> loops;
  /// An address in each page that an access under a condition would have touched, whether it did or not.
  std::vector<char *> passed;
  /// The call overflowed, shifted too far, broke an assumption or an alignment, or the like.
  bool undefined = false;
};

/// Receives the instrumented code's reports for as long as it lives. It allocates nothing while the code
/// runs, so a time-out can strike anywhere.
class Tracer {
public:
  /// A floating-point value that was stored, and the number of the store that did it last.
  struct Real {
    std::size_t size = 0;
    unsigned store = 0;
  };
  /// By address.
  using Reals = std::map<const char *, Real>;

  /// `input` is null for recorded memory. Filling `reals` does allocate.
  Tracer(Input *input, std::size_t loops, const std::vector<unsigned> &watched, Reals *reals = nullptr);
  Tracer(const Tracer &) = delete;
  Tracer &operator=(const Tracer &) = delete;
  ~Tracer();

  [[nodiscard]] Trace result() const;

  /// The address for one of the trace symbols, or null for any other name.
  static void *hook(std::string_view name);

private:
  /// The last iteration to load and to store one byte. Iterations are numbered through all entries.
  struct Shadow {
    const char *address = nullptr;
    std::uint64_t loaded = 0;
    std::uint64_t stored = 0;
  };
  struct Watch {
    unsigned loop = 0;
    std::uint64_t iteration = 0;
    /// The first iteration of the present entry; 0 outside the loop.
    std::uint64_t first = 0;
    std::vector<Shadow> table;
    /// The table before it filled up.
    std::vector<Shadow> older;
    std::size_t used = 0;
  };

  void access(const char *address, std::uint64_t size, std::uint32_t alignment, bool store);
  void pass(char *address);
  static Shadow &slotOf(std::vector<Shadow> &table, const char *address);
  void shadow(Watch &watch, const char *address, bool store);
  Watch *watchOf(unsigned loop);

  Input *input_;
  Reals *reals_;
  Trace trace_;
  std::vector<Watch> watches_;
  /// The pages that were passed lately, by their low bits.
  std::array<std::uintptr_t, 4096> latePages_{};
};

} // namespace looptune
