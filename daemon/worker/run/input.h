#pragma once

#include "daemon/worker/run/buffer.h"

#include <deque>
#include <memory>

namespace looptune {

/// A global as the program's constructors left it.
struct GlobalImage {
  std::string name;
  const Shape *shape = nullptr;
  char *address = nullptr;
  std::string initial;
};

/// How one input differs from the others of its recipe.
struct Variation {
  std::uint64_t seed = 0;
  /// Chooses where in their pages the buffers start.
  unsigned placement = 0;
  /// Buffers start on a cache line, 16 bytes into one as malloc's may, or one element into it.
  enum class Alignment : std::uint8_t { CacheLine, Malloc, Element } alignment = Alignment::CacheLine;
  bool extremes = false;
  /// If false, the globals stay as another input has them.
  bool ownGlobals = true;
  /// Where in its page a buffer starts, by identity.
  std::map<std::uint64_t, std::int64_t> pageOffsets;

  /// The pointer to `guest` points `shift` bytes into `host`, which is made before it.
  struct Overlap {
    std::uint64_t host = 0;
    std::uint64_t guest = 0;
    std::int64_t shift = 0;
  };
  std::optional<Overlap> overlap;
};

/// The arguments and memory of one call. A buffer has no length: its pages are made as the code touches them.
class Input {
public:
  /// One input may grow to this.
  static constexpr std::int64_t byteLimit = std::int64_t{256} << 20;
  /// Each stretch of pages is a mapping. Linux allows 65,530, and a race needs several inputs.
  static constexpr int mostPieces = 16000;

  Input(const Shape &frame, const Shape &result, const std::vector<GlobalImage> &globals,
        std::shared_ptr<Recipe> recipe, Variation variation);
  Input(const Input &) = delete;
  Input &operator=(const Input &) = delete;
  ~Input();

  [[nodiscard]] const Recipe &recipe() const { return *recipe_; }
  [[nodiscard]] char *frame() const { return buffers_[0].base; }
  [[nodiscard]] char *result() const { return buffers_[1].base; }
  [[nodiscard]] std::deque<Buffer> &buffers() { return buffers_; }
  [[nodiscard]] const std::deque<Buffer> &buffers() const { return buffers_; }
  [[nodiscard]] const Buffer *find(std::uint64_t identity) const;
  /// Any input's buffer, or a global of this one.
  Buffer *bufferAt(const char *address);
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }
  /// What went wrong while a page was being made, where nothing can be thrown.
  [[nodiscard]] const std::string &complaint() const { return complaint_; }

  /// From now on, touching a new page is a fault.
  void freeze() { frozen_ = true; }
  /// Maps the page after each buffer's last. A masked access that reaches into a hole is very slow.
  void addMargins();
  /// The same for the pages that a trace of `traced`, which is of the same recipe, passed.
  void addPassed(const Input &traced, const std::vector<char *> &addresses);
  void restore() const;
  /// Writes new values over `extent`, until the next restore.
  static void refill(Buffer &buffer, const Extent &extent, std::uint64_t seed);

private:
  friend class Filler;

  static bool supply(char *address);
  Buffer *addBuffer(Buffer buffer);
  void addGlobal(const GlobalImage &image);
  bool addPage(Buffer &buffer, const char *address);
  char *targetOf(Buffer &buffer, const Recipe::Plan &pointer, std::int64_t offset, bool repeated);

  std::shared_ptr<Recipe> recipe_;
  Variation variation_;
  std::deque<Buffer> buffers_;
  std::vector<std::pair<Buffer *, std::int64_t>> globals_;
  std::int64_t bytes_ = 0;
  bool frozen_ = false;
  int pieces_ = 0;
  std::string complaint_;
};

} // namespace looptune
