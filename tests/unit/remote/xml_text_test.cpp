#include "remote/protocol/xml_text.hpp"

#include <gtest/gtest.h>

namespace lanestep::remote {
namespace {

TEST(XmlText, KeepsWholeCharacters) { EXPECT_TRUE(is_well_formed("a\té日😀\n")); }

TEST(XmlText, ReplacesWhatIsNoCharacter) {
  EXPECT_EQ(well_formed("caf\xe9\"/>"), "caf?\"/>");
  EXPECT_EQ(well_formed("\xe6\x97"), "??");
  EXPECT_EQ(well_formed("\x01\xff\xc0\xaf"), "????");
  EXPECT_EQ(well_formed("\xed\xa0\x80\xef\xbf\xbf"), "??????");
}

TEST(XmlText, IsUnescapedOnce) { EXPECT_EQ(unescape_xml("&lt;&amp;lt;&amp;amp;"), "<&lt;&amp;"); }

}  // namespace
}  // namespace lanestep::remote
