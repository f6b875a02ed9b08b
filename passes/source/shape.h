#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/SetVector.h>

#include <deque>
#include <set>

namespace looptune {

struct Shape;

struct Field {
  enum class Role : std::uint8_t { Plain, End, Capacity, Fixed, Stride };

  /// Empty for a base class and for a standard container's members, which use their owner's name.
  std::string name;
  std::uint64_t offset = 0;
  const Shape *shape = nullptr;
  /// An End or a Capacity points into the buffer of the sibling at `beginOffset`.
  Role role = Role::Plain;
  std::uint64_t beginOffset = 0;
  /// The value of a Fixed field. A Stride field is this times all but the last Plain number before it.
  std::int64_t value = 0;
  /// It is a length against which the language checks indices.
  bool isChecked = false;

  [[nodiscard]] bool endsRange() const { return role == Role::End || role == Role::Capacity; }
  [[nodiscard]] bool isDerived() const { return role == Role::Fixed || role == Role::Stride; }
};

/// A source type, reduced to what is needed to generate a value and to name its parts.
struct Shape {
  enum class Kind : std::uint8_t {
    Opaque,
    Signed,
    Unsigned,
    Bool,
    Char,
    Enum,
    Float,
    Pointer,
    Struct,
    Array
  };

  Kind kind = Kind::Opaque;
  std::uint64_t size = 0;
  std::string name;
  /// An array's element or a pointer's target. Null for a pointer to a function.
  const Shape *element = nullptr;
  std::vector<Field> fields;
  std::vector<std::int64_t> enumerators;

  [[nodiscard]] bool isNumber() const { return kind >= Kind::Signed && kind <= Kind::Float; }
  /// What the code does with a pointer.
  enum class Use : std::uint8_t { Unknown, AsArray, AsEnd };
  /// Adds a field. A pointer that ends the range of the pointer before it is paired with that one. The
  /// field's name decides this only if `use` is Unknown.
  void addField(const std::string &sourceName, std::uint64_t offset, const Shape &shape,
                Use use = Use::Unknown);
  /// The number, pointer or opaque part at `offset`, if any. Its field names are appended to `path`.
  const Shape *leafAt(std::uint64_t offset, std::string &path) const;
};

/// Returns `owner.field`, or just one of the two if the other is empty.
std::string joinPath(const std::string &owner, const std::string &field);

/// What unoptimised code does with a pointer, followed through its stack slots, its offsets and the calls
/// that it is passed to.
class PointerUse {
public:
  explicit PointerUse(const llvm::Value &pointer);

  /// The first load or store through the pointer, or null.
  const llvm::Instruction *firstAccess = nullptr;
  /// The values, other than constants, that the pointer is compared with or subtracted from.
  llvm::SetVector<const llvm::Value *> bounds;

  /// Whether the pointer has elements of its own, and so is not the end of another pointer's range.
  [[nodiscard]] bool isArray() const { return firstAccess && bounds.empty(); }
  [[nodiscard]] bool meets(const PointerUse &other) const;

private:
  void follow(const llvm::Value &value, const llvm::Instruction &user);

  llvm::SetVector<const llvm::Value *> derived_;
};

/// Makes and owns shapes.
class Shapes {
public:
  /// Notes which pointer members the functions use as arrays. This affects only shapes that are made later.
  void noteUsesIn(llvm::ArrayRef<const llvm::Function *> functions);
  const Shape &of(const llvm::DIType *type);
  /// The shape of an IR type without debug information. A pointee is guessed from accesses through `value`.
  const Shape &of(llvm::Type &type, const llvm::DataLayout &layout, const llvm::Value *value = nullptr,
                  int depth = 0);
  const Shape &of(const llvm::GlobalVariable &variable);
  Shape &make(Shape shape) { return shapes_.emplace_back(std::move(shape)); }

private:
  void fill(Shape &shape, const llvm::DIType &type);
  void fillComposite(Shape &shape, const llvm::DICompositeType &type);

  /// A member is identified by its struct's size and its offset, on which IR and debug information agree.
  using Member = std::pair<std::uint64_t, std::uint64_t>;

  std::set<Member> arrays_;
  std::deque<Shape> shapes_;
  std::map<const llvm::DIType *, const Shape *> known_;
};

} // namespace looptune
