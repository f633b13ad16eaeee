#include "remote/protocol/file_reads.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "remote/protocol/encoding.hpp"

namespace lanestep::remote {

// "vFile:pread:DESCRIPTOR,COUNT,OFFSET"
std::string FileReads::shorten(std::string_view packet) {
  constexpr std::uint64_t kGlance = 0x1000;
  const std::vector<std::string_view> fields = split(packet, ',');
  if (!packet.starts_with("vFile:pread:") || fields.size() != 3) return std::string(packet);
  const std::uint64_t start = parse_hex(fields[2]);
  const bool goes_on = start > last_start_ && start <= last_end_;
  const std::uint64_t asked = parse_hex(fields[1]);
  const std::uint64_t count = goes_on ? asked : std::min(asked, kGlance);
  last_start_ = start;
  last_end_ = start + count;
  return fmt::format("{},{:x},{:x}", fields[0], count, start);
}

}  // namespace lanestep::remote
