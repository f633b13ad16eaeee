#include "capture/manifest.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/error.hpp"

namespace lanestep::capture {
namespace {

using nlohmann::json;

// Each type's fields are listed once, for both directions. Their names are the file format's.

void fields(auto& field, Dim3& x) { field("x", x.x), field("y", x.y), field("z", x.z); }

void fields(auto& field, Blob& x) {
  field("offset", x.offset), field("stored_size", x.stored_size), field("size", x.size);
}

void fields(auto& field, Piece& x) { field("before", x.before), field("after", x.after); }

void fields(auto& field, Span& x) { field("offset", x.offset), field("size", x.size); }

void fields(auto& field, Source& x) { field("path", x.path), field("text", x.text); }

void fields(auto& field, Region& x) {
  field("address", x.address), field("size", x.size), field("kind", x.kind);
  field("symbol", x.symbol), field("pieces", x.pieces), field("opaque", x.opaque);
  field("name", x.name), field("element", x.element), field("dtype", x.dtype);
  field("shape", x.shape);
  field("column_major", x.column_major), field("is_output", x.is_output);
}

void fields(auto& field, Parameter& x) {
  field("name", x.name), field("type", x.type), field("element", x.element);
  field("offset", x.offset), field("size", x.size);
}

void fields(auto& field, SavedArray& x) {
  wire::ArrayShape& shape = x.shape;
  field("width", shape.width), field("height", shape.height), field("depth", shape.depth);
  field("format", shape.format), field("channels", shape.channels), field("flags", shape.flags);
  field("mipmapped", shape.mipmapped), field("levels", x.levels);
}

void fields(auto& field, wire::Sampling& x) {
  field("address_modes", x.address_modes), field("filter", x.filter), field("flags", x.flags);
  field("anisotropy", x.anisotropy), field("level_filter", x.level_filter);
  field("level_bias", x.level_bias), field("lowest_level", x.lowest_level);
  field("highest_level", x.highest_level), field("border", x.border);
}

void fields(auto& field, wire::ResourceView& x) {
  field("format", x.format), field("width", x.width), field("height", x.height);
  field("depth", x.depth), field("first_level", x.first_level), field("last_level", x.last_level);
  field("first_layer", x.first_layer), field("last_layer", x.last_layer);
}

void fields(auto& field, wire::Texture& x) {
  field("handle", x.handle), field("is_surface", x.is_surface), field("array", x.array);
  field("address", x.address), field("format", x.format), field("channels", x.channels);
  field("width", x.width), field("height", x.height), field("pitch", x.pitch);
  field("sampling", x.sampling), field("view", x.view);
}

void fields(auto& field, SavedTensorMap& x) {
  TensorMap& map = x.map;
  field("in_arguments", x.in_arguments), field("place", x.place), field("address", map.address);
  field("rank", map.rank), field("element", map.element), field("sizes", map.sizes);
  field("strides", map.strides), field("box", map.box);
  field("element_strides", map.element_strides), field("interleave", map.interleave);
  field("swizzle", map.swizzle), field("fill_nan", map.fill_nan), field("im2col", map.im2col);
  field("lower_corner", map.lower_corner), field("upper_corner", map.upper_corner);
}

void fields(auto& field, Launch& x) {
  field("device", x.device), field("arch", x.arch), field("sms", x.sms);
  field("heap_size", x.heap_size), field("kernel", x.kernel);
  field("grid", x.shape.grid), field("block", x.shape.block), field("cluster", x.shape.cluster);
  field("dynamic_shared", x.shape.dynamic_shared), field("cooperative", x.shape.cooperative);
  field("parameters", x.parameters), field("arguments", x.arguments);
  field("ptx", x.ptx), field("sources", x.sources), field("memory", x.memory);
  field("arrays", x.arrays), field("textures", x.textures), field("tensor_maps", x.tensor_maps);
  field("stack", x.stack), field("notes", x.notes);
  field("outcome", x.outcome), field("error", x.error);
}

// Other enumerations are CUDA's, and keep its numbers.
constexpr std::array<std::string_view, 7> names_of(wire::RangeKind) {
  return {"allocation", "managed", "pinned", "mapping", "variable", "tensor", "pool"};
}
constexpr std::array<std::string_view, 3> names_of(Outcome) {
  return {"unknown", "finished", "failed"};
}

template <typename T>
concept Named = requires(T value) { names_of(value); };
template <typename T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::string>;

template <typename T>
json written(T& value) {
  if constexpr (Named<T>) {
    return names_of(value).at(static_cast<std::size_t>(value));
  } else if constexpr (Plain<T>) {
    return value;
  } else if constexpr (std::ranges::range<T>) {
    json list = json::array();
    for (auto& item : value) list.push_back(written(item));
    return list;
  } else {
    json object = json::object();
    const auto field = [&](const char* name, auto& member) {
      json item = written(member);
      const bool is_blank = item.is_string() ? item.get<std::string>().empty() : item.empty();
      if (item != 0 && item != false && !is_blank) object[name] = std::move(item);
    };
    fields(field, value);
    return object;
  }
}

template <typename T>
void read_into(T& value, const json& from) {
  if constexpr (Named<T>) {
    const auto names = names_of(value);
    const auto found = std::ranges::find(names, from.get<std::string>());
    if (found == names.end()) throw_bad_input("it has the unknown word " + from.dump());
    value = static_cast<T>(found - names.begin());
  } else if constexpr (Plain<T>) {
    if (!std::is_floating_point_v<T> && from.is_number_float()) {
      throw_bad_input(from.dump() + " is not a whole number");
    }
    value = from.get<T>();
  } else if constexpr (std::ranges::range<T>) {
    if (!from.is_array()) throw_bad_input("a list is missing");
    if constexpr (requires { value.resize(0); }) value.resize(from.size());
    std::size_t index = 0;
    for (auto& item : value) read_into(item, from.at(index++));
  } else {
    const auto field = [&](const char* name, auto& member) {
      if (const auto found = from.find(name); found != from.end()) read_into(member, *found);
    };
    fields(field, value);
  }
}

}  // namespace

std::string to_manifest(const Launch& launch) {
  // The lists of fields serve for reading too, so they are not const.
  return written(const_cast<Launch&>(launch)).dump(-1, ' ', false, json::error_handler_t::replace);
}

Launch from_manifest(std::string_view text) {
  Launch launch;
  try {
    read_into(launch, json::parse(text));
  } catch (const json::exception& error) {
    throw_bad_input(error.what());
  }
  if (const std::string wrong = inconsistency_in(launch); !wrong.empty()) throw_bad_input(wrong);
  return launch;
}

}  // namespace lanestep::capture
