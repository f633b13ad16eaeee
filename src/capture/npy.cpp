#include "capture/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "support/error.hpp"

namespace lanestep::capture {
namespace {

constexpr std::string_view kNpySignature = "\x93NUMPY";
constexpr int kUtf8Version = 3;

// The header is a Python dictionary; this gives it from the start of the key's value.
std::string_view value_in(std::string_view header, std::string_view key) {
  std::size_t at = header.find(fmt::format("'{}':", key));
  if (at != std::string_view::npos) at = header.find_first_not_of(": ", at + key.size() + 2);
  return at == std::string_view::npos ? std::string_view() : header.substr(at);
}

std::vector<std::uint64_t> numbers_in(std::string_view text) {
  std::vector<std::uint64_t> numbers;
  for (std::size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string_view::npos;) {
    at = std::from_chars(&text[at], text.end(), numbers.emplace_back()).ptr - text.data();
  }
  return numbers;
}

// The largest number there is, if it would be more.
std::uint64_t size_of_all(std::uint64_t item_size, const std::vector<std::uint64_t>& shape) {
  for (const std::uint64_t side : shape) {
    if (__builtin_mul_overflow(item_size, side, &item_size)) item_size = UINT64_MAX;
  }
  return item_size;
}

// Reads a dtype: '<f4', or a list of (NAME, DTYPE) and (NAME, DTYPE, SHAPE).
class DtypeReader {
 public:
  DtypeReader(std::string_view text, const std::string& name) : rest_(text), name_(name) {}

  std::string_view rest() const { return rest_; }

  std::uint64_t read_size(unsigned depth = 0) {
    constexpr unsigned kDeepest = 32;
    if (!skip('[')) return size_of_scalar(read_string());
    std::uint64_t total = 0;
    while (!skip(']')) {
      require(depth < kDeepest && skip('('));
      const bool has_title = skip('(');
      read_string();
      if (has_title) {
        read_string();
        require(skip(')'));
      }
      std::uint64_t size = read_size(depth + 1);
      if (skip('(')) size = size_of_all(size, numbers_in(read_through(')')));
      require(skip(')') && !__builtin_add_overflow(total, size, &total));
    }
    return total;
  }

 private:
  void require(bool holds) const {
    if (!holds) throw_bad_input(name_ + " has a damaged header");
  }

  bool skip(char mark) {
    const std::size_t at = rest_.find_first_not_of(", ");
    if (at == std::string_view::npos || rest_[at] != mark) return false;
    rest_.remove_prefix(at + 1);
    return true;
  }

  std::string_view read_through(char mark) {
    const std::size_t end = rest_.find(mark);
    require(end != std::string_view::npos);
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  std::string_view read_string() {
    if (skip('"')) return read_through('"');
    require(skip('\''));
    return read_through('\'');
  }

  std::uint64_t size_of_scalar(std::string_view type) const {
    if (type.starts_with('>') || type.starts_with("|O")) {
      throw_bad_input(name_ + " holds big-endian numbers or Python objects",
                      "Convert it with astype first.");
    }
    const std::vector<std::uint64_t> numbers = numbers_in(type);
    require(type.size() > 2 && !numbers.empty());
    return size_of_all(type[1] == 'U' ? sizeof(char32_t) : 1, {numbers[0]});
  }

  std::string_view rest_;
  const std::string& name_;
};

std::string utf8_from_latin1(std::string_view text) {
  std::string converted;
  for (const unsigned char letter : text) {
    if (letter >= 0x80) converted += static_cast<char>(0xc0 | letter >> 6);
    converted += static_cast<char>(letter >= 0x80 ? letter & 0xbf : letter);
  }
  return converted;
}

}  // namespace

NpyArray parse_npy(ByteView file, const std::string& name) {
  if (!text_of(file).starts_with(kNpySignature)) {
    throw_bad_input(name + " is not a .npy file", "Write it with numpy.save.");
  }
  ByteReader reader(file, name);
  reader.seek(kNpySignature.size());
  const auto major = reader.read<std::uint16_t>() & 0xff;
  const std::string_view header = text_of(reader.take(reader.read_unsigned(major == 1 ? 2 : 4)));
  const std::string_view shape = value_in(header, "shape");
  if (!shape.starts_with('(')) throw_bad_input(name + " has a damaged header");
  std::string_view type = value_in(header, "descr");
  DtypeReader dtype(type, name);
  const std::uint64_t item_size = dtype.read_size();
  type.remove_suffix(dtype.rest().size());

  NpyArray array{.dtype = major < kUtf8Version ? utf8_from_latin1(type) : std::string(type),
                 .item_size = item_size,
                 .shape = numbers_in(shape.substr(0, shape.find(')'))),
                 .column_major = value_in(header, "fortran_order").starts_with("True")};
  const std::uint64_t size = size_of_all(item_size, array.shape);
  if (size > reader.remaining()) {
    throw_bad_input(name + " is truncated: it holds less than its shape needs");
  }
  array.data = reader.take(size);
  if (!type.ends_with(']')) {
    array.element =
        type[2] == 'c' ? find_element('f', item_size / 2) : find_element(type[2], item_size);
  }
  return array;
}

std::string npy_dtype(const Element* element) {
  if (element == nullptr) return "'|u1'";
  // NumPy has no bfloat16, so those are saved as their bits.
  return fmt::format("'{}{}{}'", element->size == 1 ? '|' : '<',
                     element->is_bfloat() ? 'u' : element->kind, element->size);
}

std::string npy_shape(const std::vector<std::uint64_t>& shape) {
  return fmt::format("({}{})", fmt::join(shape, ","), shape.empty() ? "" : ",");
}

std::string npy_header(const std::string& dtype, const std::vector<std::uint64_t>& shape,
                       bool column_major) {
  constexpr std::size_t kAlignment = 64;
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}", dtype,
                                 column_major ? "True" : "False", npy_shape(shape));
  // Version 1 is the one that every reader knows.
  const bool is_plain = text.size() + kAlignment <= UINT16_MAX &&
                        std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  const std::size_t preamble = kNpySignature.size() + (is_plain ? 4 : 6);
  text.resize(align_up(preamble + text.size() + 1, kAlignment) - preamble, ' ');
  text.back() = '\n';
  ByteWriter header;
  header.append(bytes_of(kNpySignature));
  header.write<std::uint16_t>(is_plain ? 1 : kUtf8Version);
  if (is_plain) {
    header.write(static_cast<std::uint16_t>(text.size()));
  } else {
    header.write(static_cast<std::uint32_t>(text.size()));
  }
  header.append(bytes_of(text));
  return std::string(text_of(header.view()));
}

}  // namespace lanestep::capture
