#include "debug/expression/expression.hpp"

#include <algorithm>

#include "debug/expression/operators.hpp"
#include "debug/expression/parser.hpp"
#include "debug/expression/printing.hpp"

namespace lanestep::debug {

using expression::Operand;

Expression::Expression(std::string_view text, const symbols::Module& module, CodeAddress address) {
  auto program = std::make_unique<expression::Program>();
  program->result = parse_expression(text, expression::NameLookup(module, address), *program);
  if (expression::is_scalar_type(*program->result.type)) {
    program->value = as_generic(value_of(program->result, *program));
    program->truth = to_bool(program->value).evaluate;
  }
  program_ = std::move(program);
}

Expression::Expression(Expression&&) noexcept = default;
Expression& Expression::operator=(Expression&&) noexcept = default;
Expression::~Expression() = default;

const symbols::Type& Expression::type() const { return *program_->result.type; }

bool Expression::is_scalar() const { return program_->value.type != nullptr; }

Expression::Verdict Expression::test(symbols::FrameReader& frame, LaneMask lanes) const {
  symbols::LaneValues values{};
  const LaneMask known = is_scalar() ? program_->truth(frame, lanes, values) : 0;
  Verdict verdict{.unknown = lanes & ~known};
  for (const unsigned lane : LanesOf{known})
    verdict.met |= static_cast<LaneMask>(values[lane]) << lane;
  return verdict;
}

Expression::Values Expression::evaluate(symbols::FrameReader& frame, LaneMask lanes) const {
  Values values;
  if (is_scalar()) values.known = program_->value.evaluate(frame, lanes, values.bits);
  return values;
}

std::optional<symbols::LaneAddresses> Expression::addresses(symbols::FrameReader& frame,
                                                            LaneMask lanes) const {
  const Operand& place = program_->result;
  if (place.kind != Operand::Kind::InMemory) return std::nullopt;
  symbols::LaneAddresses addresses{.space = place.space};
  addresses.known = place.evaluate(frame, lanes, addresses.values);
  for (std::uint64_t& address : addresses.values) address += place.offset;
  return addresses;
}

std::optional<std::string> Expression::print(symbols::FrameReader& frame, unsigned lane) const {
  if (is_scalar()) {
    const Values values = evaluate(frame, lane_bit(lane));
    if (values.known == 0) return std::nullopt;
    return expression::format_scalar(type(), values.bits[lane]);
  }
  constexpr std::uint64_t kMostBytes = 1 << 16;
  Bytes bytes(std::min(type().size, kMostBytes));
  if (!read_bytes(program_->result, frame, lane, bytes)) return std::nullopt;
  return expression::format_bytes(type(), bytes);
}

}  // namespace lanestep::debug
