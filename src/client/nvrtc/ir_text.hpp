// Picks apart lines of the LLVM IR that llvmlite prints.
#pragma once

#include <string_view>

namespace lanestep::jit {

using Text = std::string_view;

inline constexpr Text kDeclareCall = R"(  call void @"llvm.dbg.declare"(metadata )";

// What follows the first `start`, up to the next `end`; empty if there is no `start`.
inline Text between(Text text, Text start, Text end) {
  const std::size_t at = text.find(start);
  if (at == Text::npos) return {};
  text.remove_prefix(at + start.size());
  return text.substr(0, text.find(end));
}

// The last of the line's values, such as the pointer of a load or a store: NAME of %"NAME".
inline Text last_value(Text line) {
  const std::size_t at = line.rfind("%\"");
  return at == Text::npos ? Text{} : between(line.substr(at), "%\"", "\"");
}

}  // namespace lanestep::jit
