#include "support/demangle.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace lanestep {

namespace {

// Under -rdc, nvcc makes a static name unique as __nv_static_N_, N letters, _, and the name.
std::string without_static_prefix(const std::string& symbol) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!symbol.starts_with(kPrefix)) return symbol;
  char* digits_end = nullptr;
  const std::size_t length = std::strtoul(symbol.c_str() + kPrefix.size(), &digits_end, 10);
  const std::size_t start = digits_end - symbol.c_str() + length + 2;
  const bool fits = length < symbol.size() && start < symbol.size() && symbol[start - 1] == '_';
  return fits ? symbol.substr(start) : symbol;
}

// Numba puts its compiler's options in one, of over a hundred letters.
std::string without_abi_tags(std::string name) {
  for (std::size_t tag = 0; (tag = name.find("[abi:", tag)) != std::string::npos;) {
    name.erase(tag, std::min(name.find(']', tag), name.size()) + 1 - tag);
  }
  return name;
}

}  // namespace

std::string demangle_with_tags(const std::string& symbol) {
  std::string name = without_static_prefix(symbol);
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

std::string demangle(const std::string& symbol) {
  return without_abi_tags(demangle_with_tags(symbol));
}

std::string short_function_name(const std::string& name) {
  std::string text = demangle(name);
  const std::size_t close = text.rfind(')');
  if (close == std::string::npos) return text;

  int depth = 0;
  std::size_t open = close + 1;
  do {
    --open;
    depth += static_cast<int>(text[open] == ')') - static_cast<int>(text[open] == '(');
  } while (depth > 0 && open > 0);
  text.resize(open);

  // A return type ends at the last space outside brackets; an operator's own name is skipped.
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool starts_word = i == 0 || text[i - 1] == ':' || text[i - 1] == ' ';
    if (depth == 0 && starts_word && text.compare(i, 8, "operator") == 0) break;
    if (text[i] == '<' || text[i] == '(' || text[i] == '{') ++depth;
    if (text[i] == '>' || text[i] == ')' || text[i] == '}') --depth;
    if (text[i] == ' ' && depth == 0) start = i + 1;
  }
  return text.substr(start);
}

}  // namespace lanestep
