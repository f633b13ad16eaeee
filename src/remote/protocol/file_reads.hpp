// GDB asks for 128 KiB wherever it looks in a file, as in the program's headers at each `run`, and
// each such reply takes milliseconds to escape and to parse. A read may give less than was asked.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lanestep::remote {

class FileReads {
 public:
  // Shortens a read that does not go on from the last one. Any other packet is returned as it is.
  std::string shorten(std::string_view packet);

 private:
  std::uint64_t last_start_ = 0;
  std::uint64_t last_end_ = 0;  // had it given all that was asked
};

}  // namespace lanestep::remote
