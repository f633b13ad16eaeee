#include "capture/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "capture/npy.hpp"

namespace lanestep::capture {
namespace {

using symbols::Member;
using symbols::Type;
using enum symbols::TypeKind;

constexpr std::uint64_t kLargestArgument = 32 << 10;

bool is_pointer(const Type& type) { return type.kind == Pointer || type.kind == Reference; }

// Such as an empty base, which shares its place with a member.
bool is_empty(const Member& member) {
  const Type& type = member.type->bare();
  return type.size == 0 || (type.kind == Struct && std::ranges::all_of(type.members, is_empty));
}

// Of a scalar, and of the structures that stand for one or two, such as __half.
const Element* number_in(const Type& type) {
  if (const Element* known = element_named(type.name); known != nullptr && type.kind >= Float) {
    return known;
  }
  switch (type.kind) {
    case Bool:
      return find_element('b', type.size);
    case Signed:
    case Enum:
      return find_element('i', type.size);
    case Unsigned:
      return find_element('u', type.size);
    case Float:
      return find_element('f', type.size);
    default:
      return nullptr;
  }
}

// An aggregate that one kind of number fills, such as float4, counts as that.
const Element* element_of(const Type& type) {
  if (const Element* number = number_in(type)) return number;
  if (type.kind == Array) return element_of(type.target->bare());
  if (type.kind != Struct) return nullptr;
  const Element* shared = nullptr;
  std::uint64_t filled = 0;
  for (const Member& member : type.members) {
    if (is_empty(member)) continue;
    const Element* element = element_of(member.type->bare());
    if (member.bit_size != 0 || (filled != 0 && element != shared)) return nullptr;
    shared = element;
    filled += member.type->bare().size;
  }
  return filled == type.size ? shared : nullptr;
}

// Empty if members share bytes, as bit fields do.
std::string record_of(const Type& type) {
  std::vector<std::string> entries;
  std::uint64_t end = 0;
  const auto pad_to = [&](std::uint64_t offset) {
    if (offset > end) entries.push_back(fmt::format("('', '|V{}')", offset - end));
  };
  for (const Member& member : type.members) {
    if (is_empty(member)) continue;
    if (member.bit_size != 0 || member.offset < end) return {};
    pad_to(member.offset);
    const Layout inner = layout_of(*member.type);
    entries.push_back(fmt::format(
        "('{}', {}, {})", member.name.empty() ? fmt::format("f{}", entries.size()) : member.name,
        inner.dtype.empty() ? npy_dtype(inner.element) : inner.dtype, npy_shape(inner.shape)));
    end = member.offset + inner.size;
  }
  if (entries.empty() || end > type.size) return {};
  pad_to(type.size);
  return fmt::format("[{}]", fmt::join(entries, ", "));
}

// `place` has all but the field's type.
bool add_fields(const Type& type, Field place, std::vector<Field>& fields) {
  if (place.offset >= kLargestArgument) return false;
  if (is_pointer(type)) {
    place.target = layout_of(*type.target);
    fields.push_back(std::move(place));
    return true;
  }
  if (const Element* number = number_in(type)) {
    place.element = number;
    for (std::uint64_t done = 0; done < type.size; done += number->size) {
      fields.push_back(place);
      place.offset += number->size;
    }
    return true;
  }
  if (type.kind == Array) {
    const Type& item = type.target->bare();
    for (std::uint64_t index = 0; item.size != 0 && index < type.count; ++index) {
      const Field inner{fmt::format("{}[{}]", place.name, index), place.offset + index * item.size};
      if (!add_fields(item, inner, fields)) return false;
    }
    return true;
  }
  return type.kind == Struct && std::ranges::all_of(type.members, [&](const Member& member) {
           const Field inner{member.name.empty() ? place.name : place.name + '.' + member.name,
                             place.offset + member.offset, nullptr, member.bit_size,
                             member.bit_offset};
           return add_fields(member.type->bare(), inner, fields);
         });
}

}  // namespace

const Element* element_named(std::string_view type) {
  constexpr std::pair<std::string_view, std::string_view> kTypes[] = {
      {"bool", "bool"},
      {"char", "int8"},
      {"signed char", "int8"},
      {"unsigned char", "uint8"},
      {"short", "int16"},
      {"unsigned short", "uint16"},
      {"int", "int32"},
      {"unsigned int", "uint32"},
      {"long", "int64"},
      {"unsigned long", "uint64"},
      {"long long", "int64"},
      {"unsigned long long", "uint64"},
      {"float", "float32"},
      {"double", "float64"},
      {"__half", "float16"},
      {"__half2", "float16"},
      {"c10::Half", "float16"},
      {"__nv_bfloat16", "bfloat16"},
      {"__nv_bfloat162", "bfloat16"},
      {"c10::BFloat16", "bfloat16"},
      {symbols::kBfloat16Name, "bfloat16"}};
  for (const auto& [spelling, element] : kTypes) {
    if (spelling == type) return find_element(element);
  }
  return nullptr;
}

Layout layout_of(const Type& type) {
  const Type* item = &type.bare();
  Layout layout{item->size};
  for (; item->kind == Array; item = &item->target->bare()) layout.shape.push_back(item->count);
  layout.element = is_pointer(*item) ? find_element('u', item->size) : element_of(*item);
  if (layout.element == nullptr && item->kind == Struct) layout.dtype = record_of(*item);
  // Its numbers, or else its bytes, are one more axis.
  const unsigned unit = layout.element != nullptr ? layout.element->size : 1;
  if (layout.dtype.empty() && item->size > unit) layout.shape.push_back(item->size / unit);
  return layout;
}

std::optional<std::vector<Field>> fields_of(const Type& type, const std::string& name) {
  std::vector<Field> fields;
  if (type.bare().size > kLargestArgument || !add_fields(type.bare(), {name}, fields)) {
    return std::nullopt;
  }
  return fields;
}

}  // namespace lanestep::capture
