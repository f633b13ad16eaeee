#include "symbols/read/dwarf_types.hpp"

#include <dwarf.h>

#include "support/error.hpp"
#include "symbols/names.hpp"

namespace lanestep::symbols {
namespace {

constexpr unsigned kDeepestType = 2000;

TypeKind base_kind(std::uint64_t encoding) {
  switch (encoding) {
    case DW_ATE_boolean:
      return TypeKind::Bool;
    case DW_ATE_float:
      return TypeKind::Float;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
      return TypeKind::Signed;
    default:
      return TypeKind::Unsigned;
  }
}

TypeKind kind_of_die(Dwarf_Die& die) {
  switch (dwarf_tag(&die)) {
    case DW_TAG_base_type:
      return base_kind(number_attribute(die, DW_AT_encoding).value_or(0));
    case DW_TAG_enumeration_type:
      return TypeKind::Enum;
    case DW_TAG_pointer_type:
      return TypeKind::Pointer;
    case DW_TAG_reference_type:
      return TypeKind::Reference;
    case DW_TAG_rvalue_reference_type:
      return TypeKind::RvalueReference;
    case DW_TAG_array_type:
      return TypeKind::Array;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
      return TypeKind::Struct;
    case DW_TAG_union_type:
      return TypeKind::Union;
    case DW_TAG_subroutine_type:
      return TypeKind::Function;
    case DW_TAG_typedef:
      return TypeKind::Typedef;
    case DW_TAG_const_type:
      return TypeKind::Const;
    case DW_TAG_volatile_type:
      return TypeKind::Volatile;
    case DW_TAG_restrict_type:
      return TypeKind::Restrict;
    default:
      return TypeKind::Void;
  }
}

// A class that is a base may have a second form without its tail padding: __SO__4Base.
// Numba follows a type's name with its layout: "complex64 ({float, float})".
QualifiedName type_name(std::string name) {
  name.resize(std::min({name.find(" ({"), name.find(" (["), name.size()}));
  constexpr std::string_view kSubobject = "__SO__";
  return source_name(name.starts_with(kSubobject) ? "_Z" + name.substr(kSubobject.size()) : name);
}

std::optional<std::uint64_t> member_offset(Dwarf_Die& die) {
  if (const auto offset = number_attribute(die, DW_AT_data_member_location)) return offset;
  Dwarf_Attribute attribute;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_attr(&die, DW_AT_data_member_location, &attribute) == nullptr) return 0;
  if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1) return std::nullopt;
  return operations[0].number;
}

void place_bit_field(Dwarf_Die& die, Member& member) {
  member.bit_size = static_cast<std::uint32_t>(number_attribute(die, DW_AT_bit_size).value_or(0));
  if (member.bit_size == 0) return;
  std::uint64_t first_bit = member.offset * 8;
  if (const auto from_top = number_attribute(die, DW_AT_bit_offset)) {
    const std::uint64_t unit = number_attribute(die, DW_AT_byte_size).value_or(member.type->size);
    first_bit += unit * 8 - *from_top - member.bit_size;
  } else {
    first_bit += number_attribute(die, DW_AT_data_bit_offset).value_or(0);
  }
  member.offset = first_bit / 8;
  member.bit_offset = first_bit % 8;
}

void read_enumerators(Dwarf_Die& die, Type& type) {
  for (Dwarf_Die& child : children_of(die)) {
    QualifiedName name = source_name(string_attribute(child, DW_AT_name));
    if (!name.scope.empty()) {
      const std::vector<std::string_view> scopes = split_scopes(name.scope);
      type.is_scoped = scopes.back() == type.name;
      // nvcc gives some enumerations their scope only through their enumerators.
      const std::size_t own = type.is_scoped ? type.name.size() + 2 : 0;
      type.scope = name.scope.substr(0, name.scope.size() - std::min(own, name.scope.size()));
    }
    const std::uint64_t value = number_attribute(child, DW_AT_const_value).value_or(0);
    type.enumerators.push_back({std::move(name.name), static_cast<std::int64_t>(value)});
  }
}

// CUDA wraps its 16-bit floats in structs. As true floats they can be printed, compared and set.
bool unwrap_small_float(Type& type) {
  static const Type bfloat16{
      .kind = TypeKind::Float, .name = std::string(kBfloat16Name), .size = 2};
  if (type.kind != TypeKind::Struct || type.size != 2) return false;
  if (type.name == "__half") type.kind = TypeKind::Float;
  if (type.name == "__nv_bfloat16") {
    type.kind = TypeKind::Typedef;
    type.target = &bfloat16;
  }
  return type.kind != TypeKind::Struct;
}

}  // namespace

const Type* TypeReader::type_of(Dwarf_Die& die) {
  std::optional<Dwarf_Die> type = die_attribute(die, DW_AT_type);
  return type ? read(*type) : &void_type();
}

const Type* TypeReader::read(Dwarf_Die& die) {
  if (const auto found = known_.find(die.addr); found != known_.end()) return found->second;
  const TypeKind kind = kind_of_die(die);
  if (kind == TypeKind::Void) return &void_type();
  Dwarf_Die peeled;
  if (dwarf_peel_type(&die, &peeled) < 0 || ++depth_ > kDeepestType) {
    throw_bad_input("a type in its DWARF has no end");
  }

  QualifiedName name = type_name(string_attribute(die, DW_AT_name));
  Type& type = types_.emplace_back(Type{.kind = kind,
                                        .name = std::move(name.name),
                                        .scope = std::move(name.scope),
                                        .target = &void_type()});
  known_.emplace(die.addr, &type);
  Dwarf_Word size = 0;
  if (dwarf_aggregate_size(&die, &size) == 0) type.size = size;
  const std::uint64_t encoding = number_attribute(die, DW_AT_encoding).value_or(0);
  type.is_character = encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char;
  type.target = type_of(die);
  if (kind == TypeKind::Array) {
    read_array(die, type);
  } else if (kind == TypeKind::Enum) {
    read_enumerators(die, type);
  } else if (!unwrap_small_float(type)) {
    read_members(die, type);
  }
  --depth_;
  return &type;
}

// An array of several dimensions becomes an array of arrays.
void TypeReader::read_array(Dwarf_Die& die, Type& type) {
  std::vector<Dwarf_Die> dimensions = children_of(die);
  const Type* element = type.target;
  for (std::size_t i = dimensions.size(); i-- > 0;) {
    Type& array = i == 0 ? type : types_.emplace_back(Type{.kind = TypeKind::Array});
    const auto last = number_attribute(dimensions[i], DW_AT_upper_bound);
    array.count = number_attribute(dimensions[i], DW_AT_count).value_or(last ? *last + 1 : 0);
    array.target = element;
    array.size = array.count * element->size;
    element = &array;
  }
}

void TypeReader::read_members(Dwarf_Die& die, Type& type) {
  for (Dwarf_Die& child : children_of(die)) {
    const int tag = dwarf_tag(&child);
    // Of a Numba variable that has several types, all are shown, with the one that tells which.
    if (tag == DW_TAG_variant_part || tag == DW_TAG_variant) read_members(child, type);
    if (tag != DW_TAG_member && tag != DW_TAG_inheritance && tag != DW_TAG_formal_parameter)
      continue;
    const std::optional<std::uint64_t> offset = member_offset(child);
    if (!offset || dwarf_hasattr(&child, DW_AT_declaration) != 0) continue;
    Member member{
        .name = string_attribute(child, DW_AT_name), .type = type_of(child), .offset = *offset};
    // nvcc places a virtual base as in a complete object, which a pointer's target may not be.
    if (member.name.starts_with("__v_")) continue;
    member.is_base = tag == DW_TAG_inheritance || member.name.starts_with("__b_");
    if (member.is_base) member.name.clear();
    place_bit_field(child, member);
    type.members.push_back(std::move(member));
  }
}

}  // namespace lanestep::symbols
