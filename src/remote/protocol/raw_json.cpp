// The library takes only UTF-8, so for its sake each byte is a Latin-1 character.
#include "remote/protocol/raw_json.hpp"

namespace lanestep::remote {
namespace {

std::string latin1_to_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xc0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? byte & 0xbf : byte);
  }
  return text;
}

std::string utf8_to_latin1(std::string_view text) {
  std::string bytes;
  bytes.reserve(text.size());
  unsigned lead = 0;
  for (const unsigned char byte : text) {
    if (byte >= 0xc0) {
      lead = byte;
    } else {
      bytes += static_cast<char>(byte >= 0x80 ? lead << 6 | (byte & 0x3f) : byte);
    }
  }
  return bytes;
}

void convert_strings(Json& value, std::string (*convert)(std::string_view)) {
  if (value.is_string()) value = convert(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (Json& part : value) convert_strings(part, convert);
}

}  // namespace

Json parse_raw_json(std::string_view text) {
  Json value = Json::parse(latin1_to_utf8(text));
  convert_strings(value, utf8_to_latin1);
  return value;
}

std::string dump_raw_json(Json value) {
  convert_strings(value, latin1_to_utf8);
  return utf8_to_latin1(value.dump());
}

}  // namespace lanestep::remote
