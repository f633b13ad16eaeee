// Turns plain structs into bytes and back, field by field, so a message is declared only once.
// Both sides come from one build, which the handshake checks.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "support/bytes.hpp"
#include "support/error.hpp"

namespace lanestep::wire {
namespace detail {

void append(Bytes& out, const void* data, std::size_t size);

struct AnyField {
  template <typename T>
  operator T() const;  // NOLINT(google-explicit-constructor): it stands in for every field
};

template <typename T, typename... Fields>
consteval std::size_t field_count() {
  if constexpr (requires { T{Fields{}..., AnyField{}}; }) {
    return field_count<T, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

template <typename T, typename Visit>
void visit_fields(T& value, const Visit& visit) {
  constexpr std::size_t kCount = field_count<std::remove_const_t<T>>();
  static_assert(kCount <= 14);
#define LANESTEP_VISIT(count, ...)   \
  if constexpr (kCount == (count)) { \
    auto& [__VA_ARGS__] = value;     \
    visit(__VA_ARGS__);              \
  }
  LANESTEP_VISIT(1, a)
  LANESTEP_VISIT(2, a, b)
  LANESTEP_VISIT(3, a, b, c)
  LANESTEP_VISIT(4, a, b, c, d)
  LANESTEP_VISIT(5, a, b, c, d, e)
  LANESTEP_VISIT(6, a, b, c, d, e, f)
  LANESTEP_VISIT(7, a, b, c, d, e, f, g)
  LANESTEP_VISIT(8, a, b, c, d, e, f, g, h)
  LANESTEP_VISIT(9, a, b, c, d, e, f, g, h, i)
  LANESTEP_VISIT(10, a, b, c, d, e, f, g, h, i, j)
  LANESTEP_VISIT(11, a, b, c, d, e, f, g, h, i, j, k)
  LANESTEP_VISIT(12, a, b, c, d, e, f, g, h, i, j, k, l)
  LANESTEP_VISIT(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  LANESTEP_VISIT(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
#undef LANESTEP_VISIT
}

template <typename T>
concept Flat = std::is_trivially_copyable_v<T>;

template <typename T>
concept Sequence = requires(T value) { value.resize(0); };

template <typename T>
concept Choice = requires(T value) { value.valueless_by_exception(); };

template <typename Variant, std::size_t... Index>
void select_alternative(Variant& value, std::size_t index, std::index_sequence<Index...>) {
  if (index >= sizeof...(Index)) throw_bad_input("a message names an unknown alternative");
  ((index == Index ? static_cast<void>(value.template emplace<Index>()) : void()), ...);
}

// Not every pattern of bits is a bool or a variant.
template <Flat T>
void check_bits(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    std::uint8_t byte = 0;
    std::memcpy(&byte, &value, 1);
    if (byte > 1) throw_bad_input("a message has a flag that is neither set nor clear");
  } else if constexpr (Choice<T>) {
    if (value.index() >= std::variant_size_v<T>)
      throw_bad_input("a message names an unknown alternative");
    std::visit([](const auto& alternative) { check_bits(alternative); }, value);
  } else if constexpr (requires { value.has_value(); }) {
    static_assert(sizeof(T) == sizeof(*value) + alignof(T), "its flag must follow its value");
    check_bits(*(reinterpret_cast<const bool*>(&value) + sizeof(*value)));
    if (value) check_bits(*value);
  } else if constexpr (requires { value.begin(); }) {
    for (const auto& element : value) check_bits(element);
  } else if constexpr (std::is_class_v<T>) {
    visit_fields(value, [](const auto&... fields) { (check_bits(fields), ...); });
  }
}

}  // namespace detail

// Appends to `out`.
template <typename T>
void encode(Bytes& out, const T& value) {
  if constexpr (detail::Flat<T>) {
    detail::append(out, &value, sizeof(value));
  } else if constexpr (detail::Sequence<T>) {
    encode(out, std::uint64_t{value.size()});
    if constexpr (detail::Flat<typename T::value_type>) {
      detail::append(out, value.data(), value.size() * sizeof(value[0]));
    } else {
      for (const auto& element : value) encode(out, element);
    }
  } else if constexpr (detail::Choice<T>) {
    encode(out, static_cast<std::uint8_t>(value.index()));
    std::visit([&](const auto& alternative) { encode(out, alternative); }, value);
  } else {
    detail::visit_fields(value, [&](const auto&... fields) { (encode(out, fields), ...); });
  }
}

// Throws BadInput if the bytes run out, or are no such value.
template <typename T>
void decode(ByteReader& in, T& value) {
  if constexpr (detail::Flat<T>) {
    std::memcpy(&value, in.take(sizeof value).data(), sizeof value);
    detail::check_bits(value);
  } else if constexpr (detail::Sequence<T>) {
    const auto count = in.read<std::uint64_t>();
    if (count > in.remaining()) throw_bad_input("a message is shorter than its contents");
    value.resize(count);
    if constexpr (detail::Flat<typename T::value_type>) {
      const std::size_t size = count * sizeof(value[0]);
      if (count != 0) std::memcpy(value.data(), in.take(size).data(), size);
      for (const auto& element : value) detail::check_bits(element);
    } else {
      for (auto& element : value) decode(in, element);
    }
  } else if constexpr (detail::Choice<T>) {
    detail::select_alternative(value, in.read<std::uint8_t>(),
                               std::make_index_sequence<std::variant_size_v<T>>());
    std::visit([&](auto& alternative) { decode(in, alternative); }, value);
  } else {
    detail::visit_fields(value, [&](auto&... fields) { (decode(in, fields), ...); });
  }
}

template <typename T>
Bytes encoded(const T& value) {
  Bytes out;
  encode(out, value);
  return out;
}

template <typename T>
T decoded(ByteView bytes) {
  ByteReader in(bytes, "a message");
  T value{};
  decode(in, value);
  return value;
}

}  // namespace lanestep::wire
