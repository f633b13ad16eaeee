// C++ names as the user wrote them, from the names that device compilers leave.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lanestep::symbols {

struct QualifiedName {
  std::string scope;
  std::string name;
};

// Removes nvcc's _INTERNAL_ namespaces from a demangled name.
std::string without_compiler_marks(std::string name);

// "ns::square<float>", from a mangled or plain symbol.
std::string function_name(const std::string& symbol);

// "a::b<c::d>::e" gives "a", "b<c::d>" and "e".
std::vector<std::string_view> split_scopes(std::string_view name);

// Of a type, variable or enumerator, mangled or not. Function scopes and unnamed ones are dropped.
QualifiedName source_name(const std::string& name);

std::string join_scopes(std::string_view scope, std::string_view name);

}  // namespace lanestep::symbols
