// Which device code comes from the CUDA toolkit's headers. `step` passes over it.
#pragma once

#include <map>
#include <string>

#include "symbols/module.hpp"

namespace lanestep::debug {

class ToolkitCode {
 public:
  // The toolkit's include folder that holds the file, spelled as the compiler did; else empty.
  const std::string& folder_of(const std::string& file);
  bool is_users_file(const std::string& file) { return !file.empty() && folder_of(file).empty(); }
  // Also true of the compiler's helpers, which have no row.
  bool holds(const symbols::Module& module, const symbols::LineRow* row);
  // Whether the function itself is the toolkit's, whatever was inlined at `pc`.
  bool holds_function_at(const symbols::Module& module, CodeAddress pc);

 private:
  std::map<std::string, std::string> by_parent_;
};

}  // namespace lanestep::debug
