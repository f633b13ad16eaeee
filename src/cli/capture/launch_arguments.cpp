#include "cli/capture/launch_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "capture/npy.hpp"
#include "capture/region_types.hpp"
#include "image/mapped_file.hpp"
#include "support/address_map.hpp"
#include "support/demangle.hpp"
#include "support/error.hpp"
#include "support/notice.hpp"
#include "support/split.hpp"
#include "wire/codec.hpp"

namespace lanestep::cli {
namespace {

using capture::Element;
using capture::find_element;
using capture::TypedParameter;
using Form = TypedParameter::Form;

constexpr std::uint64_t kLargestArray = std::uint64_t{1} << 38;

std::string declaration_of(const TypedParameter& parameter) {
  if (parameter.type.empty()) {
    return parameter.element.empty() ? fmt::format("{} bytes", parameter.size) : parameter.element;
  }
  const bool needs_space = !parameter.name.empty() && !parameter.type.ends_with('*');
  return parameter.type + (needs_space ? " " : "") + parameter.name;
}

std::string signature_of(const capture::KernelCode& code) {
  std::vector<std::string> declarations;
  for (const TypedParameter& one : code.parameters()) declarations.push_back(declaration_of(one));
  return fmt::format("{}({})", short_function_name(code.symbol()), fmt::join(declarations, ", "));
}

// Bytes are bytes whatever their sign, and NumPy can hold only the bits of a bfloat16.
void require_elements(const TypedParameter& parameter, const Element* given) {
  const Element* wanted = find_element(parameter.element);
  if (wanted == nullptr || given == nullptr || wanted == given) return;
  if (wanted->size == given->size &&
      (wanted->size == 1 || (wanted->is_bfloat() && given->kind == 'u'))) {
    return;
  }
  throw_bad_input(fmt::format("it holds {}, and the kernel wants {}", given->name, wanted->name),
                  wanted->is_bfloat() ? "Give its bits as uint16."
                                      : fmt::format("Convert it with astype('{}').", wanted->name));
}

// Other items would put the members in the wrong places.
void require_records(const capture::Layout& wanted, const capture::NpyArray& array) {
  if (wanted.dtype.empty() || !wanted.shape.empty() || array.item_size == 1) return;
  if (array.element == nullptr && array.item_size == wanted.size) return;
  throw_bad_input(
      fmt::format("its dtype is {}, and the kernel wants structures of {} bytes", array.dtype,
                  wanted.size),
      "Give a structured array with the same padding, as zeros:SIZE saves one, or bytes as uint8.");
}

const Element& element_called(std::string_view name) {
  if (const Element* element = find_element(name)) return *element;
  std::vector<std::string_view> names;
  for (const Element& element : capture::all_elements()) names.push_back(element.name);
  throw_bad_input(fmt::format("'{}' is not a type", name),
                  fmt::format("Use one of {}.", fmt::join(names, ", ")));
}

class Binder {
 public:
  Binder(capture::Launch& launch, capture::LaunchWriter& file) : launch_(launch), file_(file) {}

  Bytes value_of(const TypedParameter& parameter, const std::string& word) {
    const bool may_point = parameter.form == Form::Pointer ||
                           (parameter.form == Form::Unknown && parameter.size == sizeof(void*));
    if (may_point && word.ends_with(".npy")) return array_from_file(parameter, word);
    if (may_point && word.starts_with("zeros:")) return zeroed_array(parameter, word);
    if (may_point && word == "null") return Bytes(parameter.size);
    if (parameter.form == Form::Pointer) {
      throw_bad_input("the kernel wants a pointer", "Give a .npy file, zeros:SIZE or null.");
    }
    if (word.ends_with(".npy")) return value_from_file(parameter, word);
    if (parameter.form == Form::Aggregate) return aggregate(parameter, word);
    return number(parameter, word);
  }

 private:
  Bytes array_from_file(const TypedParameter& parameter, const std::string& path) {
    const image::MappedFile mapped(path);
    const capture::NpyArray array = capture::parse_npy(mapped.bytes(), path);
    require_elements(parameter, array.element);
    require_records(parameter.target, array);
    if (array.data.empty()) return Bytes(parameter.size);
    if (array.column_major) {
      notice(
          fmt::format("{} is in Fortran order, so the kernel gets it column by column. "
                      "numpy.ascontiguousarray gives rows.",
                      path));
    }
    capture::Region& region = add_region(array.data.size());
    region.element = array.element != nullptr ? array.element->name : "";
    if (array.dtype != capture::npy_dtype(array.element)) region.dtype = array.dtype;
    region.shape = array.shape;
    region.column_major = array.column_major;
    region.is_output = !parameter.points_to_const;
    for (std::uint64_t offset = 0; offset < region.size; offset += capture::kPieceSize) {
      const std::uint64_t size = std::min(capture::kPieceSize, region.size - offset);
      region.pieces.push_back({file_.add(array.data.subspan(offset, size))});
    }
    return wire::encoded(region.address);
  }

  // "zeros:32x32", "zeros:1024:float32"
  Bytes zeroed_array(const TypedParameter& parameter, const std::string& word) {
    const std::vector<std::string_view> parts = split(word, ':');
    if (parts.size() > 3) throw_bad_input("it has too many parts", "Write zeros:SIZE[:TYPE].");
    std::vector<std::uint64_t> shape = parse_sizes(std::string(parts[1]), kLargestArray);
    const Element* element = find_element(parameter.element);
    capture::Layout item = parameter.target;
    if (parts.size() == 3) {
      element = &element_called(parts[2]);
      require_elements(parameter, element);
      item = {};
    }
    if (item.size == 0 && element == nullptr) {
      throw_bad_input("the kernel does not say what it points to",
                      fmt::format("Add a type, as in {}:float32.", word));
    }
    if (item.size == 0) item = {element->size, element};
    std::uint64_t size = item.size;
    for (const std::uint64_t side : shape) {
      if (side > kLargestArray / size) throw_bad_input("it is larger than any GPU's memory");
      size *= side;
    }
    capture::Region& region = add_region(size);
    capture::set_layout(region, item, std::move(shape));
    region.is_output = true;
    if (const std::uint64_t whole = size / capture::kPieceSize; whole != 0) {
      region.pieces.assign(whole, {file_.add(Bytes(capture::kPieceSize))});
    }
    if (const std::uint64_t rest = size % capture::kPieceSize; rest != 0) {
      region.pieces.push_back({file_.add(Bytes(rest))});
    }
    return wire::encoded(region.address);
  }

  // An index that is far off should still miss the next array.
  capture::Region& add_region(std::uint64_t size) {
    constexpr std::uint64_t kGap = std::uint64_t{1} << 32;
    const std::uint64_t end =
        launch_.memory.empty() ? address_map::kAllocations.start : launch_.memory.back().end();
    return launch_.memory.emplace_back(capture::Region{{align_up(end + kGap, kGap), size}});
  }

  static Bytes value_from_file(const TypedParameter& parameter, const std::string& path) {
    const image::MappedFile mapped(path);
    const capture::NpyArray array = capture::parse_npy(mapped.bytes(), path);
    if (array.data.size() != parameter.size) {
      throw_bad_input(fmt::format("it holds {} bytes, and the kernel takes a value of {}",
                                  array.data.size(), parameter.size));
    }
    require_elements(parameter, array.element);
    return {array.data.begin(), array.data.end()};
  }

  // "1.5,2" for a float2.
  static Bytes aggregate(const TypedParameter& parameter, const std::string& word) {
    const std::vector<capture::Field> fields = members_of(parameter);
    const std::vector<std::string_view> parts = split(word, ',');
    if (parts.size() != fields.size()) {
      throw_bad_input(fmt::format("the kernel wants {} numbers, between commas", fields.size()),
                      fields.empty() ? "Write '' for an empty structure." : "");
    }
    Bytes bytes(parameter.size);
    for (std::size_t index = 0; index < parts.size(); ++index) {
      store(fields[index], std::string(parts[index]), bytes);
    }
    return bytes;
  }

  static std::vector<capture::Field> members_of(const TypedParameter& parameter) {
    if (parameter.fields) return *parameter.fields;
    // Its name may tell, as that of __half2 does.
    const Element* element = find_element(parameter.element);
    if (element == nullptr) {
      throw_bad_input(
          "the kernel wants a union, or a structure whose members are not known",
          fmt::format("Give a .npy file of its {} bytes. A structure's members are known "
                      "if it is built with -G and all its parameters have names.",
                      parameter.size));
    }
    std::vector<capture::Field> fields;
    for (std::uint64_t offset = 0; offset < parameter.size; offset += element->size) {
      fields.push_back({.offset = offset, .element = element});
    }
    return fields;
  }

  static void store(const capture::Field& field, const std::string& text, Bytes& bytes) {
    if (field.element == nullptr) {
      if (text == "null") return;
      throw_bad_input(field.name + " is a pointer, which inside a structure can only be null",
                      "Make it a parameter of its own, or capture a program's launch.");
    }
    const Bytes value = parsed(*field.element, text);
    const auto bit = [&](std::size_t index) { return value.at(index / 8) >> index % 8 & 1; };
    const std::size_t width = field.bit_size != 0 ? field.bit_size : 8 * value.size();
    for (std::size_t index = width; index < 8 * value.size(); ++index) {
      if (bit(index) == (field.element->kind == 'i' ? bit(width - 1) : 0)) continue;
      throw_bad_input(fmt::format("{} does not fit the {} bits of {}", text, width, field.name));
    }
    for (std::size_t index = 0; index < width; ++index) {
      const std::size_t place = 8 * field.offset + field.bit_offset + index;
      bytes.at(place / 8) |= bit(index) << place % 8;
    }
  }

  static Bytes number(const TypedParameter& parameter, const std::string& word) {
    if (const Element* element = find_element(parameter.element)) return parsed(*element, word);
    // PTX gives only a size, so the way the number is written decides.
    for (const char kind : {'i', 'u'}) {
      const Element* element = find_element(kind, parameter.size);
      if (auto bytes = element != nullptr ? element->parse(word) : std::nullopt) return *bytes;
    }
    const Element* real = find_element('f', parameter.size);
    if (parameter.is_untyped && real != nullptr && word.find_first_of(".en") != std::string::npos) {
      return parsed(*real, word);
    }
    throw_bad_input(fmt::format("it is not an integer of {} bytes", parameter.size));
  }

  static Bytes parsed(const Element& element, const std::string& text) {
    if (std::optional<Bytes> bytes = element.parse(text)) return *bytes;
    throw_bad_input(fmt::format("'{}' is not a number that fits {}", text, element.name));
  }

  capture::Launch& launch_;
  capture::LaunchWriter& file_;
};

}  // namespace

std::vector<std::uint64_t> parse_sizes(std::string text, std::uint64_t most) {
  std::ranges::replace(text, 'x', ',');
  std::vector<std::uint64_t> sizes;
  for (const std::string_view part : split(text, ',')) sizes.push_back(parse_number(part, 1, most));
  if (sizes.empty()) throw_bad_input("a size is missing");
  return sizes;
}

void bind_arguments(const capture::KernelCode& code, const Arguments& words,
                    capture::Launch& launch, capture::LaunchWriter& file) {
  const std::vector<TypedParameter> parameters = code.parameters();
  if (words.size() != parameters.size()) {
    throw_bad_input(fmt::format("{} takes {} arguments, not {}", signature_of(code),
                                parameters.size(), words.size()));
  }
  Binder binder(launch, file);
  for (std::size_t index = 0; index < words.size(); ++index) {
    const TypedParameter& parameter = parameters[index];
    try {
      const Bytes value = binder.value_of(parameter, words[index]);
      launch.arguments.resize(parameter.offset);
      launch.arguments.insert(launch.arguments.end(), value.begin(), value.end());
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("argument {} ({}) cannot be {}: {}", index + 1,
                                            declaration_of(parameter), words[index], error.what()));
    }
  }
}

}  // namespace lanestep::cli
