#include "remote/protocol/xml_text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

namespace lanestep::remote {
namespace {

bool is_xml_character(char32_t code) {
  return code == '\t' || code == '\n' || code == '\r' || (code >= 0x20 && code <= 0xd7ff) ||
         (code >= 0xe000 && code <= 0xfffd) || (code >= 0x10000 && code <= 0x10ffff);
}

// The bytes of the character that `text` starts with; 0 if it starts with none.
std::size_t character_size(std::string_view text) {
  static constexpr std::array<char32_t, 5> kLeastOfSize{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<std::uint8_t>(text.front());
  const std::size_t size = std::countl_one(lead);
  if (size == 0) return is_xml_character(lead) ? 1 : 0;
  if (size == 1 || size >= kLeastOfSize.size() || size > text.size()) return 0;
  char32_t code = lead & (0x7fU >> size);
  for (const unsigned char byte : text.substr(1, size - 1)) {
    if (std::countl_one(byte) != 1) return 0;
    code = code << 6 | (byte & 0x3fU);
  }
  return code >= kLeastOfSize.at(size) && is_xml_character(code) ? size : 0;
}

}  // namespace

std::string well_formed(std::string_view text) {
  std::string result(text);
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t size = character_size(text.substr(at));
    if (size == 0) result[at] = '?';
    at += std::max<std::size_t>(size, 1);
  }
  return result;
}

bool is_well_formed(std::string_view text) { return well_formed(text) == text; }

std::string unescape_xml(std::string_view text) {
  // The ampersand comes last, so that none that it gives is read again.
  static constexpr std::pair<std::string_view, char> kEntities[] = {
      {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}, {"&amp;", '&'}};
  std::string result(text);
  for (const auto& [entity, letter] : kEntities) {
    for (std::size_t at = 0; (at = result.find(entity, at)) != std::string::npos; ++at) {
      result.replace(at, entity.size(), 1, letter);
    }
  }
  return result;
}

}  // namespace lanestep::remote
