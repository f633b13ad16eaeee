// Finds the kernel that a user names.
#pragma once

#include <string>

#include "ptx/module.hpp"

namespace lanestep::capture {

// `name` is a symbol, or else what only one kernel is called in the source, with or without its
// parameters' types. Throws BadInput, with the kernels that there are; `where` names the module.
const ptx::Function& find_kernel(const ptx::Module& module, const std::string& name,
                                 const std::string& where);

}  // namespace lanestep::capture
