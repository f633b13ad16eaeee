// gdbserver puts names and paths into its XML as the bytes that they are, and GDB rejects a whole
// document for one that is not a character.
#pragma once

#include <string>
#include <string_view>

namespace lanestep::remote {

// With '?' for each byte that is not part of a UTF-8 character that XML allows.
std::string well_formed(std::string_view text);
bool is_well_formed(std::string_view text);

// An attribute's value, with the characters that gdbserver escapes put back.
std::string unescape_xml(std::string_view text);

}  // namespace lanestep::remote
