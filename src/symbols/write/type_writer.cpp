#include "symbols/write/type_writer.hpp"

#include <dwarf.h>

#include <algorithm>

#include "symbols/names.hpp"
#include "symbols/window_layout.hpp"

namespace lanestep::symbols {
namespace {

unsigned tag_of(TypeKind kind) {
  switch (kind) {
    case TypeKind::Enum:
      return DW_TAG_enumeration_type;
    case TypeKind::Pointer:
      return DW_TAG_pointer_type;
    case TypeKind::Reference:
      return DW_TAG_reference_type;
    case TypeKind::RvalueReference:
      return DW_TAG_rvalue_reference_type;
    case TypeKind::Struct:
      return DW_TAG_structure_type;
    case TypeKind::Union:
      return DW_TAG_union_type;
    case TypeKind::Function:
      return DW_TAG_subroutine_type;
    case TypeKind::Typedef:
      return DW_TAG_typedef;
    case TypeKind::Const:
      return DW_TAG_const_type;
    case TypeKind::Volatile:
      return DW_TAG_volatile_type;
    case TypeKind::Restrict:
      return DW_TAG_restrict_type;
    default:
      return DW_TAG_base_type;
  }
}

unsigned encoding_of(const Type& type) {
  if (type.kind == TypeKind::Bool) return DW_ATE_boolean;
  if (type.kind == TypeKind::Float) return DW_ATE_float;
  if (type.kind == TypeKind::Signed) return type.is_character ? DW_ATE_signed_char : DW_ATE_signed;
  return type.is_character ? DW_ATE_unsigned_char : DW_ATE_unsigned;
}

Bytes dynamic_count(std::uint64_t element_size) {
  ByteWriter operations;
  operations.write<std::uint8_t>(DW_OP_const8u);
  operations.write(window_layout::kDynamicSharedSize.start);
  operations.append(Bytes{DW_OP_deref, DW_OP_constu});
  operations.write_uleb(std::max<std::uint64_t>(element_size, 1));
  operations.write<std::uint8_t>(DW_OP_div);
  return operations.take();
}

}  // namespace

TypeWriter::TypeWriter(DieWriter& dies, const DebugInfo& info, std::uint32_t unit) : dies_(dies) {
  const std::size_t end =
      unit + 1 < info.units.size() ? info.units[unit + 1].first_type : info.types.size();
  for (std::size_t index = info.units[unit].first_type; index < end; ++index) {
    const Type& type = info.types[index];
    classes_.insert(type.name);
    if (!type.name.empty() || type.kind == TypeKind::Enum) label(&type);
  }
}

const void* TypeWriter::label(const Type* type) {
  if (type == nullptr || type->kind == TypeKind::Void) return nullptr;
  if (seen_.insert(type).second) pending_.push_back(type);
  return type;
}

const void* TypeWriter::dynamic_array_label(const Type& array) {
  return label(&dynamic_arrays_.emplace_back(array));
}

void TypeWriter::write_all() {
  for (; !pending_.empty(); pending_.pop_front()) {
    const Type& type = *pending_.front();
    in_namespaces(type.scope,
                  [&](std::string_view classes) { write(type, join_scopes(classes, type.name)); });
  }
}

void TypeWriter::in_namespaces(std::string_view scope,
                               const std::function<void(std::string_view)>& write) {
  unsigned opened = 0;
  std::string_view classes;
  for (const std::string_view part :
       scope.empty() ? std::vector<std::string_view>{} : split_scopes(scope)) {
    if (part == "(anonymous namespace)") continue;
    if (classes_.contains(part) || part.find_first_of("(<{") != std::string_view::npos) {
      classes = scope.substr(static_cast<std::size_t>(part.data() - scope.data()));
      break;
    }
    dies_.open(Die(DW_TAG_namespace).text(DW_AT_name, part));
    ++opened;
  }
  write(classes);
  for (; opened > 0; --opened) dies_.close();
}

void TypeWriter::write(const Type& type, std::string_view name) {
  if (type.kind == TypeKind::Array) return write_array(type);
  const unsigned tag = tag_of(type.kind);
  Die die(tag);
  die.text(DW_AT_name, name);
  if (type.kind == TypeKind::Enum) return write_enum(type, die);
  if (type.kind == TypeKind::Struct || type.kind == TypeKind::Union ||
      type.kind == TypeKind::Function) {
    return write_members(type, die);
  }
  if (tag == DW_TAG_base_type) {
    die.number(DW_AT_byte_size, type.size).number(DW_AT_encoding, encoding_of(type));
  } else {
    die.type(label(type.target));
  }
  dies_.leaf(die, &type);
}

void TypeWriter::write_array(const Type& type) {
  const Type* element =
      label(type.target) != nullptr ? type.target : &scalar_type(TypeKind::Unsigned, 1);
  dies_.open(Die(DW_TAG_array_type).type(label(element)), &type);
  Die bounds(DW_TAG_subrange_type);
  if (std::ranges::any_of(dynamic_arrays_, [&](const Type& each) { return &each == &type; })) {
    bounds.expression(DW_AT_count, dynamic_count(element->size));
  } else if (type.count != 0) {
    bounds.number(DW_AT_count, type.count);
  }
  dies_.leaf(bounds.type(label(&scalar_type(TypeKind::Signed, 8))));
  dies_.close();
}

void TypeWriter::write_enum(const Type& type, Die& die) {
  dies_.open(die.number(DW_AT_byte_size, type.size).flag(DW_AT_enum_class, type.is_scoped), &type);
  for (const Enumerator& enumerator : type.enumerators) {
    dies_.leaf(Die(DW_TAG_enumerator)
                   .text(DW_AT_name, enumerator.name)
                   .signed_number(DW_AT_const_value, enumerator.value));
  }
  dies_.close();
}

void TypeWriter::write_members(const Type& type, Die& die) {
  if (type.kind == TypeKind::Function) {
    die.type(label(type.target));
  } else if (type.size == 0 && type.members.empty()) {
    die.flag(DW_AT_declaration);
  } else {
    die.number(DW_AT_byte_size, type.size);
  }
  dies_.open(die, &type);
  for (const Member& member : type.members) {
    if (type.kind == TypeKind::Function) {
      dies_.leaf(Die(DW_TAG_formal_parameter).type(label(member.type)));
      continue;
    }
    Die entry(member.is_base ? DW_TAG_inheritance : DW_TAG_member);
    entry.text(DW_AT_name, member.name).type(label(member.type));
    if (member.bit_size != 0) {
      entry.number(DW_AT_bit_size, member.bit_size)
          .number(DW_AT_data_bit_offset, member.offset * 8 + member.bit_offset);
    } else {
      entry.number(DW_AT_data_member_location, member.offset);
    }
    dies_.leaf(entry);
  }
  dies_.close();
}

}  // namespace lanestep::symbols
