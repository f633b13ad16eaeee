// What makes two findings the same bug.
#pragma once

#include <string>

#include "check/report/finding.hpp"

namespace lanestep::check {

// Eight hex digits. Suppressions store them, so they depend on nothing but the program's own debug
// information, and on no folder in that.
std::string fingerprint(const Finding& finding);

// Equal for findings that are folded into one. Unlike the fingerprint, it tells folders apart.
std::string folding_key(const Finding& finding);

}  // namespace lanestep::check
