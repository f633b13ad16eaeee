#include "symbols/names.hpp"

#include "support/demangle.hpp"

namespace lanestep::symbols {
namespace {

void erase_spans(std::string& text, std::string_view first, std::string_view last) {
  for (std::size_t start = text.find(first); start != std::string::npos;
       start = text.find(first, start)) {
    const std::size_t end = text.find(last, start);
    if (end == std::string::npos) return;
    text.erase(start, end + last.size() - start);
  }
}

}  // namespace

std::string without_compiler_marks(std::string name) {
  erase_spans(name, "_INTERNAL_", "::");
  return name;
}

std::string function_name(const std::string& symbol) {
  return without_compiler_marks(short_function_name(symbol));
}

std::vector<std::string_view> split_scopes(std::string_view name) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    // An operator's own brackets do not pair up, and nothing is nested in one.
    if (i == start && name.substr(i).starts_with("operator")) break;
    const char letter = name[i];
    if (letter == '<' || letter == '(' || letter == '{' || letter == '[') ++depth;
    if (letter == '>' || letter == ')' || letter == '}' || letter == ']') --depth;
    if (depth == 0 && name.substr(i, 2) == "::") {
      parts.push_back(name.substr(start, i - start));
      start = ++i + 1;
    }
  }
  parts.push_back(name.substr(start));
  return parts;
}

QualifiedName source_name(const std::string& name) {
  if (!name.starts_with("_Z")) return {.name = name};
  const std::string full = without_compiler_marks(demangle(name));
  std::vector<std::string_view> parts = split_scopes(full);
  QualifiedName result{.name = std::string(parts.back())};
  parts.pop_back();
  for (const std::string_view part : parts) {
    if (part == "(anonymous namespace)") continue;
    const bool is_function = part.ends_with(')') || part.ends_with(" const");
    result.scope = is_function ? "" : join_scopes(result.scope, part);
  }
  return result;
}

std::string join_scopes(std::string_view scope, std::string_view name) {
  return scope.empty() ? std::string(name) : std::string(scope).append("::").append(name);
}

}  // namespace lanestep::symbols
