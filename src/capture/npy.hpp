// NumPy's .npy files, as numpy.lib.format describes them.
#pragma once

#include <string>
#include <vector>

#include "capture/element.hpp"

namespace lanestep::capture {

struct NpyArray {
  const Element* element = nullptr;  // a complex number is two floats; null for records and such
  // As the header has it, in Python: "'<c8'" or "[('a', '<f4'), ('b', '<i4')]".
  std::string dtype;
  std::uint64_t item_size = 0;
  std::vector<std::uint64_t> shape;
  bool column_major = false;
  ByteView data;
};

// `name` is for messages. Throws BadInput.
NpyArray parse_npy(ByteView file, const std::string& name);

// "'<f4'"; that of bytes for null.
std::string npy_dtype(const Element* element);
// "(2,3,)"
std::string npy_shape(const std::vector<std::uint64_t>& shape);

// What precedes the data.
std::string npy_header(const std::string& dtype, const std::vector<std::uint64_t>& shape,
                       bool column_major);

}  // namespace lanestep::capture
