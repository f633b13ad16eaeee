// What a type of the device's code is to NumPy, and to a user who writes out its members.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/element.hpp"
#include "symbols/type.hpp"

namespace lanestep::capture {

// One value, as an array would hold it.
struct Layout {
  std::uint64_t size = 0;            // 0 if the type is not known
  const Element* element = nullptr;  // if it is all numbers of one kind, with no padding
  std::string dtype;                 // else, if NumPy can describe it: see NpyArray
  std::vector<std::uint64_t> shape;  // of either of those, or else of its bytes
};

// A number or a pointer inside a value.
struct Field {
  std::string name;  // "v.rows[2]"
  std::uint64_t offset = 0;
  const Element* element = nullptr;  // null for a pointer
  std::uint32_t bit_size = 0;        // as symbols::Member has these
  std::uint32_t bit_offset = 0;
  Layout target;  // of a pointer
};

// "unsigned int" gives uint32. Null if it is no number.
const Element* element_named(std::string_view type);

Layout layout_of(const symbols::Type& type);

// In the order of their declarations. Nothing if the type holds a union, or is too large to be an
// argument.
std::optional<std::vector<Field>> fields_of(const symbols::Type& type, const std::string& name);

}  // namespace lanestep::capture
