#include "debug/expression/operators.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "debug/expression/tokens.hpp"
#include "support/error.hpp"

namespace lanestep::debug::expression {
namespace {

using Bits = std::uint64_t;
using symbols::scalar_type;
// Nothing stands for a result that is undefined.
using LaneFunction = std::optional<Bits> (*)(Bits, Bits);

const Type& bool_type() { return scalar_type(TypeKind::Bool, 1); }
const Type& long_type() { return scalar_type(TypeKind::Signed, 8); }
bool is_float(const Operand& value) { return is_kind(*value.type, TypeKind::Float); }
bool is_pointer(const Operand& value) { return is_kind(*value.type, TypeKind::Pointer); }
bool is_generic(const Operand& value) {
  return value.space == symbols::Space::Generic || value.space == symbols::Space::Global;
}

template <typename Number>
Number from_bits(Bits bits) {
  return std::bit_cast<Number>(bits);
}

template <typename Change>
Operand map_lanes(const Operand& value, const Type& type, Change change) {
  return {.type = &type,
          .evaluate = [inner = value.evaluate, change](FrameReader& frame, LaneMask lanes,
                                                       LaneValues& values) {
            const LaneMask known = inner(frame, lanes, values);
            for (Bits& bits : values) bits = change(bits);
            return known;
          }};
}

Operand combine_lanes(const Operand& left, const Operand& right, const Type& type,
                      LaneFunction combine) {
  return {.type = &type,
          .evaluate = [first = left.evaluate, second = right.evaluate, combine](
                          FrameReader& frame, LaneMask lanes, LaneValues& values) {
            LaneValues others{};
            LaneMask known = first(frame, lanes, values);
            if (known != 0) known = second(frame, known, others);
            for (const unsigned lane : LanesOf{known}) {
              const std::optional<Bits> result = combine(values[lane], others[lane]);
              values[lane] = result.value_or(0);
              if (!result) known &= ~lane_bit(lane);
            }
            return known;
          }};
}

// Brings a result worked out in 64 bits into the range of its type.
Operand narrowed(const Operand& value, const Type& type) {
  if (type.size == 8) return {.type = &type, .evaluate = value.evaluate};
  if (is_kind(type, TypeKind::Float)) {
    return map_lanes(value, type,
                     [](Bits bits) { return bits_of(static_cast<float>(as_double(bits))); });
  }
  const Bits sign = is_signed(type) ? Bits{1} << (8 * type.size - 1) : 0;
  const Bits mask = (Bits{1} << (8 * type.size)) - 1;
  return map_lanes(value, type, [=](Bits bits) { return ((bits & mask) ^ sign) - sign; });
}

const Type& promoted(const Type& type) {
  if (is_kind(type, TypeKind::Float))
    return scalar_type(TypeKind::Float, std::max<Bits>(type.size, 4));
  if (type.size < 4 || (is_kind(type, TypeKind::Enum) && type.size == 4)) {
    return scalar_type(TypeKind::Signed, 4);
  }
  return scalar_type(is_signed(type) ? TypeKind::Signed : TypeKind::Unsigned,
                     type.size > 4 ? 8 : 4);
}

const Type& common_type(const Operand& left, const Operand& right) {
  const Type& a = promoted(*left.type);
  const Type& b = promoted(*right.type);
  if (is_float(left) != is_float(right)) return is_float(left) ? a : b;
  if (a.size != b.size) return a.size > b.size ? a : b;
  return a.kind == TypeKind::Unsigned ? a : b;
}

template <typename Number>
LaneFunction comparison(std::string_view symbol) {
  using Result = std::optional<Bits>;
  constexpr auto number = from_bits<Number>;
  if (symbol == "==") return [](Bits a, Bits b) -> Result { return number(a) == number(b); };
  if (symbol == "!=") return [](Bits a, Bits b) -> Result { return number(a) != number(b); };
  if (symbol == "<") return [](Bits a, Bits b) -> Result { return number(a) < number(b); };
  if (symbol == ">") return [](Bits a, Bits b) -> Result { return number(a) > number(b); };
  if (symbol == "<=") return [](Bits a, Bits b) -> Result { return number(a) <= number(b); };
  if (symbol == ">=") return [](Bits a, Bits b) -> Result { return number(a) >= number(b); };
  return nullptr;
}

template <typename Operation>
std::optional<Bits> on_floats(Bits a, Bits b) {
  return bits_of(Operation{}(as_double(a), as_double(b)));
}

template <typename Operation>
std::optional<Bits> on_bits(Bits a, Bits b) {
  return Operation{}(a, b);
}

template <typename Number, typename Operation>
std::optional<Bits> dividing(Bits a, Bits b) {
  const bool overflows = std::is_signed_v<Number> && a == Bits{1} << 63 && b == ~Bits{0};
  if (b == 0 || overflows) return std::nullopt;
  return static_cast<Bits>(Operation{}(from_bits<Number>(a), from_bits<Number>(b)));
}

template <typename Number, bool kLeft>
std::optional<Bits> shifting(Bits a, Bits b) {
  if (b >= 64) return std::nullopt;
  return kLeft ? a << b : static_cast<Bits>(from_bits<Number>(a) >> b);
}

LaneFunction float_arithmetic(std::string_view symbol) {
  if (symbol == "+") return on_floats<std::plus<>>;
  if (symbol == "-") return on_floats<std::minus<>>;
  if (symbol == "*") return on_floats<std::multiplies<>>;
  if (symbol == "/") return on_floats<std::divides<>>;
  throw_bad_input(fmt::format("'{}' takes only integers", symbol));
}

template <typename Number>
LaneFunction integer_arithmetic(std::string_view symbol) {
  if (symbol == "+") return on_bits<std::plus<>>;
  if (symbol == "-") return on_bits<std::minus<>>;
  if (symbol == "*") return on_bits<std::multiplies<>>;
  if (symbol == "&") return on_bits<std::bit_and<>>;
  if (symbol == "|") return on_bits<std::bit_or<>>;
  if (symbol == "^") return on_bits<std::bit_xor<>>;
  if (symbol == "/") return dividing<Number, std::divides<>>;
  if (symbol == "%") return dividing<Number, std::modulus<>>;
  return symbol == "<<" ? shifting<Number, true> : shifting<Number, false>;
}

Operand arithmetic(std::string_view symbol, const Operand& left, const Operand& right) {
  const bool is_shift = (symbol == "<<" || symbol == ">>") && !is_float(right);
  const Type& type = is_shift ? promoted(*left.type) : common_type(left, right);
  const Operand a = convert(left, type);
  const Operand b = is_shift ? right : convert(right, type);
  const bool is_real = type.kind == TypeKind::Float;
  const LaneFunction compare = is_real           ? comparison<double>(symbol)
                               : is_signed(type) ? comparison<std::int64_t>(symbol)
                                                 : comparison<Bits>(symbol);
  if (compare != nullptr) return combine_lanes(a, b, bool_type(), compare);
  const LaneFunction compute = is_real           ? float_arithmetic(symbol)
                               : is_signed(type) ? integer_arithmetic<std::int64_t>(symbol)
                                                 : integer_arithmetic<Bits>(symbol);
  return narrowed(combine_lanes(a, b, type, compute), type);
}

Operand pointer_arithmetic(std::string_view symbol, const Operand& pointer, const Operand& other) {
  const Operand stride =
      constant(long_type(), std::max<Bits>(pointer.type->bare().target->size, 1));
  const Operand address{.type = &long_type(), .evaluate = pointer.evaluate};
  if (is_pointer(other) && symbol == "-") {
    return arithmetic(
        "/", arithmetic("-", convert(pointer, long_type()), convert(other, long_type())), stride);
  }
  if (!is_integer(*other.type)) throw_bad_input("only an integer can be added to a pointer");
  Operand result =
      arithmetic(symbol, address, arithmetic("*", convert(other, long_type()), stride));
  result.type = pointer.type;
  result.space = pointer.space;
  return result;
}

// Whether `base` is a base of `derived` that may not start where `derived` does.
bool is_displaced_base(const Type& derived, const Type& base, bool is_displaced = false,
                       unsigned depth = 0) {
  constexpr unsigned kDeepestBase = 64;
  // By name, since nvcc gives a class a second form for when it is a base.
  if (is_displaced && derived.bare().name == base.bare().name) return true;
  return depth < kDeepestBase &&
         std::ranges::any_of(
             derived.bare().members,
             [&](const symbols::Member& part) {
               return part.is_base &&
                      is_displaced_base(*part.type, base, is_displaced || part.offset != 0,
                                        depth + 1);
             });
}

}  // namespace

Operand as_generic(const Operand& value) {
  using symbols::Space;
  if (is_generic(value)) return value;
  if (value.space != Space::Local && value.space != Space::Shared) {
    throw_outside_subset("the address of a parameter or of a constant variable");
  }
  return {.type = value.type,
          .evaluate = [value](FrameReader& frame, LaneMask lanes, LaneValues& values) -> LaneMask {
            const LaneMask known = value.evaluate(frame, lanes, values);
            if (known == 0) return 0;
            const auto offset = frame.generic_offset(first_lane(known), value.space);
            for (Bits& bits : values) bits += offset.value_or(0);
            return offset ? known : 0;
          }};
}

Operand to_bool(const Operand& value) {
  if (is_float(value))
    return map_lanes(value, bool_type(), [](Bits bits) { return as_double(bits) != 0; });
  return map_lanes(as_generic(value), bool_type(), [](Bits bits) { return bits != 0; });
}

Operand convert(const Operand& value, const Type& type) {
  const bool to_float = is_kind(type, TypeKind::Float);
  if (!is_scalar_type(type) || type.size == 0 || (to_float && type.size < 4)) {
    throw_outside_subset("a cast to " + type.spelling());
  }
  if (is_pointer(value) && is_kind(type, TypeKind::Pointer)) {
    const Type& from = *value.type->bare().target;
    const Type& to = *type.bare().target;
    if (is_displaced_base(from, to) || is_displaced_base(to, from)) {
      throw_outside_subset("a cast between a class and a base inside it");
    }
    return {.type = &type, .evaluate = value.evaluate, .space = value.space};
  }
  if (!is_generic(value)) return convert(as_generic(value), type);
  if (is_kind(type, TypeKind::Bool)) return to_bool(value);
  const Type& from = value.type->bare();
  if (from.kind == type.bare().kind && from.kind != TypeKind::Enum && from.size <= type.size) {
    return {.type = &type, .evaluate = value.evaluate};
  }
  if (is_float(value) == to_float) return narrowed(value, type);
  if (to_float) {
    const bool has_sign = is_signed(from);
    return narrowed(
        map_lanes(value, type,
                  [has_sign](Bits bits) {
                    return bits_of(has_sign ? static_cast<double>(from_bits<std::int64_t>(bits))
                                            : static_cast<double>(bits));
                  }),
        type);
  }
  const LaneFunction truncate = [](Bits bits, Bits) -> std::optional<Bits> {
    const double number = as_double(bits);
    if (!(number >= -0x1p63 && number < 0x1p64)) return std::nullopt;
    return number < 0 ? static_cast<Bits>(static_cast<std::int64_t>(number))
                      : static_cast<Bits>(number);
  };
  return narrowed(combine_lanes(value, constant(type, 0), type, truncate), type);
}

Operand unary(std::string_view symbol, const Operand& value) {
  if (symbol == "!")
    return map_lanes(to_bool(value), bool_type(), [](Bits bits) { return bits ^ 1; });
  const Type& type = promoted(*value.type);
  if (symbol == "+") return convert(value, type);
  if (symbol == "~") return arithmetic("^", value, narrowed(constant(type, ~Bits{0}), type));
  if (is_float(value))
    return map_lanes(value, type, [](Bits bits) { return bits_of(-as_double(bits)); });
  return arithmetic("-", constant(type, 0), value);
}

Operand binary(std::string_view symbol, const Operand& left, const Operand& right) {
  if (symbol == "&&") return conditional(left, to_bool(right), constant(bool_type(), 0));
  if (symbol == "||") return conditional(left, constant(bool_type(), 1), to_bool(right));
  if (is_pointer(left) && (symbol == "+" || symbol == "-"))
    return pointer_arithmetic(symbol, left, right);
  if (is_pointer(right) && symbol == "+") return pointer_arithmetic(symbol, right, left);
  return arithmetic(symbol, left, right);
}

Operand conditional(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  if (!is_generic(if_true) || !is_generic(if_false)) {
    return conditional(condition, as_generic(if_true), as_generic(if_false));
  }
  const bool keeps_type = if_true.type == if_false.type || is_pointer(if_true);
  const Type& type = keeps_type ? *if_true.type : common_type(if_true, if_false);
  const auto side = [&](const Operand& value) {
    return keeps_type ? value.evaluate : convert(value, type).evaluate;
  };
  return {
      .type = &type,
      .evaluate = [test = to_bool(condition).evaluate, yes = side(if_true), no = side(if_false)](
                      FrameReader& frame, LaneMask lanes, LaneValues& values) {
        const LaneMask tested = test(frame, lanes, values);
        LaneMask met = 0;
        for (const unsigned lane : LanesOf{tested})
          met |= static_cast<LaneMask>(values[lane]) << lane;
        const LaneMask known = met == tested ? 0 : no(frame, tested & ~met, values);
        if (met == 0) return known;
        LaneValues chosen{};
        met = yes(frame, met, chosen);
        for (const unsigned lane : LanesOf{met}) values[lane] = chosen[lane];
        return known | met;
      }};
}

}  // namespace lanestep::debug::expression
