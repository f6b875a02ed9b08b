#pragma once

#include "daemon/worker/inputs/buffer.h"
#include "daemon/worker/inputs/numbers.h"

#include <deque>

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
  /// If false, the globals keep the values that another input gave them.
  bool ownGlobals = true;
  /// Where in its page a buffer starts, by identity.
  std::map<std::uint64_t, std::int64_t> pageOffsets;

  /// Each is applied over those before it.
  std::vector<Palette> palettes;
  /// A buffer's name and the type of its elements.
  using Pointee = std::pair<std::string, const Shape *>;
  /// The pointers to these are null. Of many with one name, as the rows of a table are, some are.
  std::set<Pointee> nulls;

  /// The pointer to the buffer `alias` instead points `shift` bytes into `target`, which holds `contents`.
  struct Overlap {
    std::uint64_t target = 0;
    std::uint64_t alias = 0;
    std::int64_t shift = 0;
    Pointee contents;
    /// The language lets neither buffer be read as the other's type.
    bool mixesTypes = false;
  };
  std::optional<Overlap> overlap;

  /// Whether it has no NaN, no infinity and no number near one.
  [[nodiscard]] bool isFinite() const;
};

/// The arguments and memory of one call. A buffer has no length: its pages are made as the code touches them.
class Input {
public:
  /// The most memory that one input may use.
  static constexpr std::int64_t byteLimit = std::int64_t{256} << 20;
  /// Each run of adjacent pages is one mapping. Linux allows 65,530, and a race needs several inputs.
  static constexpr int mostMappings = 16000;

  Input(std::shared_ptr<Recipe> recipe, Variation variation)
      : recipe_(std::move(recipe)), variation_(std::move(variation)) {}
  Input(const Input &) = delete;
  Input &operator=(const Input &) = delete;
  ~Input();

  /// Must be called first. Makes the buffers for the arguments, the result and the globals. Throws Failure.
  void allocate(const Shape &frame, const Shape &result, const std::vector<GlobalImage> &globals);

  [[nodiscard]] const Recipe &recipe() const { return *recipe_; }
  [[nodiscard]] char *frame() const { return buffers_[0].base; }
  [[nodiscard]] char *result() const { return buffers_[1].base; }
  [[nodiscard]] std::deque<Buffer> &buffers() { return buffers_; }
  [[nodiscard]] const std::deque<Buffer> &buffers() const { return buffers_; }
  [[nodiscard]] const Buffer *find(std::uint64_t identity) const;
  /// Returns the buffer at `address`, which may belong to any input or be a global of this one; or null.
  Buffer *bufferAt(const char *address);
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }
  /// The error, if any, from making a page in the signal handler, where nothing can be thrown.
  [[nodiscard]] const std::string &pageError() const { return pageError_; }

  /// From now on, touching a new page is a fault.
  void freeze() { frozen_ = true; }
  /// Maps the page after each buffer's last, since a masked access into an unmapped page is very slow.
  void addMargins();
  /// For the same reason, maps the pages of Trace::passed. `traced` must have the same recipe.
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
  int mappings_ = 0;
  std::string pageError_;
};

} // namespace looptune
