#pragma once

#include <string>

namespace lanestep {

// "_Z4fillPii" becomes "fill(int*, int)"; a name that is not mangled comes back unchanged.
std::string demangle(const std::string& name);
// The same, but with its [abi:...] tags, as GDB would show it.
std::string demangle_with_tags(const std::string& symbol);

// The same without return type and parameters: "fill", or "ns::square<float>".
std::string short_function_name(const std::string& name);

}  // namespace lanestep
