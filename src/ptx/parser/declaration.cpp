#include "ptx/parser/declaration.hpp"

#include <bit>
#include <cstring>

#include "ptx/parser/constant.hpp"

namespace lanestep::ptx {
namespace {

constexpr std::uint64_t kLargestVariable = std::uint64_t{1} << 40;
constexpr std::uint64_t kLargestArea = 16 << 20;
constexpr std::uint64_t kLargestInitialiser = std::uint64_t{1} << 32;

std::uint32_t parse_alignment(Scanner& scanner) {
  const char* position = scanner.position();
  const std::uint64_t alignment = parse_count(scanner);
  if (!std::has_single_bit(alignment)) scanner.fail_at(position, "an alignment is a power of two");
  return alignment;
}

void parse_attributes(Scanner& scanner, DeclaredType& declared) {
  scanner.expect('(');
  do {
    declared.managed |= scanner.dotted_word() == "managed";
    if (scanner.peek() == '(') {
      scanner.skip_to(')');
      scanner.expect(')');
    }
  } while (scanner.accept(','));
  scanner.expect(')');
}

class InitialiserParser {
 public:
  // `strides` has the size in bytes of an element at each depth of braces.
  InitialiserParser(Scanner& scanner, Variable& variable, std::vector<std::uint64_t> strides)
      : scanner_(scanner), variable_(variable), strides_(std::move(strides)) {}

  // Returns the offset that follows what was read.
  std::uint64_t parse(std::uint64_t offset, std::size_t depth) {
    if (!scanner_.accept('{')) return parse_value(offset);
    if (depth == strides_.size()) scanner_.fail("too many braces for this variable");
    const NestingGuard guard(scanner_);
    while (scanner_.peek() != '}') {
      const bool is_nested = scanner_.peek() == '{';
      const std::uint64_t end = parse(offset, depth + 1);
      offset = is_nested ? offset + strides_[depth] : end;
      if (!scanner_.accept(',')) break;
    }
    scanner_.expect('}');
    return offset;
  }

 private:
  std::uint64_t parse_value(std::uint64_t offset) {
    const unsigned size = size_of(variable_.type);
    const std::uint64_t limit = variable_.size != 0 ? variable_.size : kLargestInitialiser;
    if (offset + size > kLargestInitialiser) scanner_.fail("this initialiser is too large");
    if (offset + size > limit) scanner_.fail("more values than the variable holds");
    if (variable_.initial.size() < offset + size) variable_.initial.resize(offset + size);
    if (!at_constant(scanner_)) {
      parse_address(offset, 0);
      return offset + size;
    }
    Constant value = parse_constant(scanner_);
    if (scanner_.accept('(')) {
      const int shift = std::countr_zero(value.bits) % 64;
      value.bits = at_constant(scanner_) ? parse_constant(scanner_).bits >> shift & 0xff
                                         : parse_address(offset, shift);
      scanner_.expect(')');
    }
    if (!is_float(value.type) && (variable_.type == Type::F32 || variable_.type == Type::F64)) {
      value = {Type::F64, std::bit_cast<std::uint64_t>(value.as_double())};
    }
    const std::uint64_t bits = value.bits_as(variable_.type);
    std::memcpy(&variable_.initial[offset], &bits, std::min<std::size_t>(size, sizeof bits));
    return offset + size;
  }

  // Returns the placeholder for the address.
  std::uint64_t parse_address(std::uint64_t offset, int shift) {
    Relocation relocation{.size = static_cast<std::uint8_t>(std::min(size_of(variable_.type), 8U)),
                          .shift = static_cast<std::uint8_t>(shift),
                          .offset = offset,
                          .name = scanner_.name()};
    if (relocation.name == "generic" && scanner_.accept('(')) {
      relocation.generic = true;
      relocation.name = scanner_.name();
      scanner_.expect(')');
    }
    relocation.addend = static_cast<std::int64_t>(parse_offset(scanner_));
    variable_.relocations.push_back(relocation);
    return 0;
  }

  Scanner& scanner_;
  Variable& variable_;
  std::vector<std::uint64_t> strides_;
};

}  // namespace

DeclaredType parse_declared_type(Scanner& scanner, Space space) {
  DeclaredType declared{space};
  bool describes_pointee = false;
  while (scanner.peek() == '.') {
    const char* position = scanner.position();
    const std::string_view word = scanner.dotted_word();
    if (const auto type = find_type(word)) {
      declared.type = *type;
    } else if (word == "align") {
      const std::uint32_t alignment = parse_alignment(scanner);
      if (!describes_pointee) declared.alignment = alignment;
    } else if (word == "v2" || word == "v4") {
      declared.vector_size = word[1] - '0';
    } else if (word == "attribute") {
      parse_attributes(scanner, declared);
    } else if (word == "ptr") {
      describes_pointee = true;
    } else if (!describes_pointee || !find_space(word)) {
      scanner.fail_at(position, "expected a type, not '." + std::string(word) + "'");
    }
  }
  if (declared.type == Type::None) scanner.fail_expecting("a type");
  return declared;
}

Variable parse_variable(Scanner& scanner, const DeclaredType& declared, std::string_view name) {
  Variable variable{
      .name = name, .space = declared.space, .type = declared.type, .managed = declared.managed};
  variable.size = std::uint64_t{size_of(declared.type)} * declared.vector_size;
  variable.alignment = declared.alignment != 0 ? declared.alignment : variable.size;

  std::vector<std::uint64_t> dimensions;
  while (scanner.accept('[')) {
    dimensions.push_back(scanner.peek() == ']' ? 0 : parse_constant(scanner).bits);
    scanner.expect(']');
  }
  std::vector<std::uint64_t> strides;
  if (declared.vector_size > 1) strides.push_back(size_of(declared.type));
  for (auto length = dimensions.rbegin(); length != dimensions.rend(); ++length) {
    strides.push_back(variable.size);
    if (__builtin_mul_overflow(variable.size, *length, &variable.size) ||
        variable.size > kLargestVariable) {
      scanner.fail_at(name.data(), "this array is too large");
    }
  }
  if (!scanner.accept('=')) return variable;

  if (kind_of(declared.type) == TypeKind::Opaque) {
    scanner.skip_to(';');
  } else {
    std::reverse(strides.begin(), strides.end());
    const std::uint64_t end = InitialiserParser(scanner, variable, std::move(strides)).parse(0, 0);
    variable.size =
        std::max({variable.size, variable.size == 0 ? end : 0, variable.initial.size()});
  }
  return variable;
}

void place_in(Scanner& scanner, Area& area, Variable& variable) {
  variable.offset = align_up(area.size, variable.alignment);
  area.size = variable.offset + variable.size;
  area.alignment = std::max(area.alignment, variable.alignment);
  if (std::max<std::uint64_t>(area.size, area.alignment) > kLargestArea) {
    scanner.fail("the function's variables are larger than the limit of 16 MiB");
  }
}

}  // namespace lanestep::ptx
