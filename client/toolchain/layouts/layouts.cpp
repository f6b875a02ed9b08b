#include "client/toolchain/layouts/layouts.h"

#include "support/command_error.h"
#include "support/llvm_release.h"

#include <algorithm>
#include <bit>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace looptune {
namespace {

constexpr Dwarf_Word byteBits = 8;

std::optional<Dwarf_Word> numberOf(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) == 0 ? std::optional(number)
                                                                           : std::nullopt;
}

std::optional<Dwarf_Die> typeOf(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  return dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &die) ? std::optional(die)
                                                                                     : std::nullopt;
}

Dwarf_Word sizeOf(Dwarf_Die type) {
  Dwarf_Word size = 0;
  return dwarf_aggregate_size(&type, &size) == 0 ? size : 0;
}

std::vector<Dwarf_Die> childrenOf(Dwarf_Die die) {
  std::vector<Dwarf_Die> children;
  for (int end = dwarf_child(&die, &die); end == 0; end = dwarf_siblingof(&die, &die))
    children.push_back(die);
  return children;
}

bool isRecord(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/// Each compiler has its own headers for intrinsics. Their types count only as parts of the file's own.
bool isFromClangsHeaders(Dwarf_Die die) {
  const char *file = dwarf_decl_file(&die);
  return file &&
         std::string_view(file).find("/clang/" LOOPTUNE_LLVM_MAJOR "/include/") != std::string_view::npos;
}

/// GCC writes `long unsigned int` where clang writes `unsigned long`.
std::string keyOf(const std::string &name) {
  std::multiset<std::string> words;
  std::string word;
  for (const char letter : name + " ")
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_')
      word += letter;
    else if (!word.empty())
      words.insert(std::exchange(word, ""));
  words.erase("int");
  std::string key;
  for (const std::string &each : words)
    key.append(each).push_back(' ');
  return key;
}

std::string kindOf(Dwarf_Die scalar) {
  const std::string order = numberOf(scalar, DW_AT_endianity) == DW_END_big ? " big-endian" : "";
  switch (numberOf(scalar, DW_AT_encoding).value_or(0)) {
  case DW_ATE_signed:
  case DW_ATE_signed_char:
    return "signed" + order;
  case DW_ATE_float:
  case DW_ATE_complex_float:
    return "float" + order;
  default:
    return "unsigned" + order;
  }
}

Dwarf_Word bitOffsetOf(Dwarf_Die member) {
  const Dwarf_Word start = numberOf(member, DW_AT_data_member_location).value_or(0) * byteBits;
  // Before version 4, DWARF counted from the most significant bit of the storage unit.
  if (const std::optional<Dwarf_Word> fromTop = numberOf(member, DW_AT_bit_offset))
    return start + (numberOf(member, DW_AT_byte_size).value_or(0) * byteBits) - *fromTop -
           numberOf(member, DW_AT_bit_size).value_or(0);
  return start + numberOf(member, DW_AT_data_bit_offset).value_or(0);
}

class Reader {
public:
  Reader(Layouts &found, bool isC) : found_(found), isC_(isC) {}

  void readScope(Dwarf_Die scope, const std::string &prefix, bool isLocal) {
    for (Dwarf_Die die : childrenOf(scope)) {
      if (isFromClangsHeaders(die))
        continue;
      const int tag = dwarf_tag(&die);
      const char *own = dwarf_diename(&die);
      const std::string name = prefix + (own ? own : "");
      current_ = name;
      if (tag == DW_TAG_enumerator)
        add(name, std::to_string(static_cast<std::uint32_t>(numberOf(die, DW_AT_const_value).value_or(0))));
      const bool isVariable =
          tag == DW_TAG_variable && !isLocal && dwarf_hasattr(&die, DW_AT_specification) == 0;
      const std::optional<Dwarf_Die> type = isVariable ? typeOf(die) : die;
      if (Scalars scalars; type &&
                           (isVariable || isRecord(tag) || tag == DW_TAG_typedef ||
                            tag == DW_TAG_atomic_type || tag == DW_TAG_enumeration_type) &&
                           flatten(*type, 0, scalars) && own && sizeOf(*type) > 0)
        add(name, describe(*type, scalars));
      if (dwarf_haschildren(&die) != 0)
        readScope(die, own ? name + "::" : prefix, isLocal || tag == DW_TAG_subprogram);
    }
  }

private:
  /// The bit at which each starts, and its description.
  using Scalars = std::set<std::pair<Dwarf_Word, std::string>>;

  void add(const std::string &name, const std::string &layout) {
    found_.named.try_emplace(keyOf(name), name).first->second.layouts.insert(layout);
  }

  static std::string describe(Dwarf_Die type, const Scalars &scalars) {
    std::string text = std::to_string(sizeOf(type)) + " bytes";
    for (const auto &[offset, scalar] : scalars)
      text += ", " + scalar + " at " + std::to_string(offset);
    return text;
  }

  /// Returns false if a part of the type is only declared.
  bool flatten(Dwarf_Die type, Dwarf_Word offset, Scalars &scalars) {
    const int tag = dwarf_tag(&type);
    const std::optional<Dwarf_Die> inner = typeOf(type);
    if (dwarf_hasattr(&type, DW_AT_declaration) != 0)
      return false;
    if (isRecord(tag))
      return std::ranges::all_of(childrenOf(type),
                                 [&](Dwarf_Die each) { return addMember(each, offset, scalars); });
    if (tag == DW_TAG_atomic_type && inner && !std::has_single_bit(sizeOf(*inner)))
      found_.hazard = "it has an _Atomic type of an odd size, which only clang pads";
    if (tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
        tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type)
      return inner && flatten(*inner, offset, scalars);
    if (tag == DW_TAG_array_type && dwarf_hasattr(&type, DW_AT_GNU_vector) == 0) {
      Scalars element;
      if (!inner || !flatten(*inner, 0, element))
        return false;
      scalars.emplace(offset, std::to_string(sizeOf(type)) + " bytes of (" + describe(*inner, element) + ")");
    } else {
      scalars.emplace(offset, std::to_string(sizeOf(type)) + " bytes " +
                                  (tag == DW_TAG_base_type ? kindOf(type) : ""));
    }
    return true;
  }

  bool addMember(Dwarf_Die member, Dwarf_Word offset, Scalars &scalars) {
    const std::optional<Dwarf_Die> type = typeOf(member);
    // A virtual base has no fixed place.
    if (const int tag = dwarf_tag(&member); !type || (tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
                                            dwarf_hasattr(&member, DW_AT_declaration) != 0 ||
                                            dwarf_hasattr(&member, DW_AT_virtuality) != 0)
      return true;
    constexpr Dwarf_Word intBits = 32;
    if (const std::optional<Dwarf_Word> bits = numberOf(member, DW_AT_bit_size);
        bits && *bits != sizeOf(*type) * byteBits) {
      scalars.emplace(offset + bitOffsetOf(member), std::to_string(*bits) + " bits");
      if (isC_ && *bits > intBits)
        found_.hazard = current_ + " has a bit-field of " + std::to_string(*bits) +
                        " bits, and GCC computes with so many where clang takes the whole type";
    }
    return flatten(*type, offset + bitOffsetOf(member), scalars);
  }

  Layouts &found_;
  bool isC_;
  /// The name of what is being read.
  std::string current_;
};

} // namespace

Layouts Layouts::read(const std::filesystem::path &object) {
  // An object's DWARF still needs its relocations, which only this interface applies.
  static const Dwfl_Callbacks callbacks{.find_debuginfo = [](auto...) { return -1; },
                                        .section_address = dwfl_offline_section_address};
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(dwfl_begin(&callbacks), dwfl_end);
  Dwfl_Module *module = dwfl_report_offline(session.get(), "", object.c_str(), -1);
  dwfl_report_end(session.get(), nullptr, nullptr);
  Dwarf_Addr bias = 0;
  Dwarf_Die *unit = module ? dwfl_module_nextcu(module, nullptr, &bias) : nullptr;
  if (!unit)
    throw CommandError("cannot read the debug information of " + object.string() + ": " + dwfl_errmsg(-1));
  const int language = dwarf_srclang(unit);
  Layouts layouts;
  Reader(layouts, language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
                      language == DW_LANG_C11)
      .readScope(*unit, "", false);
  return layouts;
}

std::string differenceBetween(const Layouts &own, const Layouts &clangs) {
  for (const auto &[key, theirs] : clangs.named)
    if (const auto ours = own.named.find(key);
        ours != own.named.end() && !std::ranges::includes(ours->second.layouts, theirs.layouts))
      return "the two compilers give " + theirs.name + " different layouts or values";
  return clangs.hazard;
}

} // namespace looptune
