// Whether a program looks at what an atomic returns. One that does not learns nothing from it,
// though nvcc writes `atom` for both.
#pragma once

#include <unordered_map>

#include "check/kernel_record.hpp"

namespace lanestep::check {

class UsedResults {
 public:
  bool is_used(const Scene& scene);

 private:
  std::unordered_map<std::uint64_t, bool> by_site_;
};

}  // namespace lanestep::check
