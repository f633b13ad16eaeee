#pragma once

#include <string>

namespace lanestep::cli {

// One line of Python that imports `lanestep.startup` from `folder` into GDB.
std::string extension_import(const std::string& folder);

}  // namespace lanestep::cli
