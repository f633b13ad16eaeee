// The bytes to which a launch's last store gave the value that they already had.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "sim/observer.hpp"

namespace lanestep::check {

class UnchangedBytes {
 public:
  // Of a store whose bytes have not moved yet.
  void note(const sim::AccessEvent& store);
  // The range is aligned to its size, as an access is.
  bool has(std::uint64_t address, std::uint32_t size) const;

 private:
  std::unordered_map<std::uint64_t, std::uint64_t> masks_;  // by chunk, with a bit for each byte
};

}  // namespace lanestep::check
