// C++'s operators and conversions, on Values.
#pragma once

#include <string_view>

#include "debug/expression/operand.hpp"

namespace lanestep::debug::expression {

// A pointer into one space is an offset there. This makes it the number that the program would
// have.
Operand as_generic(const Operand& value);
Operand convert(const Operand& value, const Type& type);
Operand to_bool(const Operand& value);
// + - ! ~
Operand unary(std::string_view symbol, const Operand& value);
// && and || leave their right side alone in the lanes that do not need it.
Operand binary(std::string_view symbol, const Operand& left, const Operand& right);
Operand conditional(const Operand& condition, const Operand& if_true, const Operand& if_false);

}  // namespace lanestep::debug::expression
