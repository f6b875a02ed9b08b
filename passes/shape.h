#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace llvm {
class DataLayout;
class DICompositeType;
class DIType;
class Function;
class GlobalVariable;
class Type;
class Value;
} // namespace llvm

namespace looptune {

struct Shape;

struct Field {
  enum class Role : std::uint8_t { Plain, End, Capacity, Fixed, Stride };

  /// Empty for a base class and for the insides of a standard container, which go by their owner's name.
  std::string name;
  std::uint64_t offset = 0;
  const Shape *shape = nullptr;
  /// An End or a Capacity points into the buffer of the sibling at `beginOffset`.
  Role role = Role::Plain;
  std::uint64_t beginOffset = 0;
  /// A Fixed number is this. A Stride is this times the Plain numbers before it, bar the last.
  std::int64_t value = 0;

  [[nodiscard]] bool endsRange() const { return role == Role::End || role == Role::Capacity; }
  [[nodiscard]] bool isDerived() const { return role == Role::Fixed || role == Role::Stride; }
};

/// A source type, reduced to what it takes to make up a value and to name its parts.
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
  /// Adds a field, and pairs it with the pointer before it if it ends that one's range. Its name decides only
  /// where its use does not.
  void addField(const std::string &sourceName, std::uint64_t offset, const Shape &shape,
                Use use = Use::Unknown);
  /// The number, pointer or opaque part at `offset`, if any. Its field names are appended to `path`.
  const Shape *leafAt(std::uint64_t offset, std::string &path) const;
};

/// `owner.field`, or either alone.
std::string joinPath(const std::string &owner, const std::string &field);

/// Makes and owns shapes.
class Shapes {
public:
  /// For the shapes that are made from now on.
  void noteUsesIn(llvm::ArrayRef<const llvm::Function *> functions);
  const Shape &of(const llvm::DIType *type);
  /// For IR without debug information. A pointer's target is guessed from the accesses through `value`.
  const Shape &of(llvm::Type &type, const llvm::DataLayout &layout, const llvm::Value *value = nullptr,
                  int depth = 0);
  const Shape &of(const llvm::GlobalVariable &variable);
  Shape &make(Shape shape) { return shapes_.emplace_back(std::move(shape)); }

private:
  void fill(Shape &shape, const llvm::DIType &type);
  void fillComposite(Shape &shape, const llvm::DICompositeType &type);

  /// By the size of its struct and its offset, which IR and debug information agree on.
  using Member = std::pair<std::uint64_t, std::uint64_t>;

  std::set<Member> arrays_;
  std::deque<Shape> shapes_;
  std::map<const llvm::DIType *, const Shape *> known_;
};

} // namespace looptune
