#include <gtest/gtest.h>

#include "remote/protocol/encoding.hpp"
#include "remote/protocol/execution.hpp"
#include "remote/protocol/file_reads.hpp"
#include "remote/protocol/packet.hpp"
#include "support/error.hpp"

namespace lanestep::remote {
namespace {

TEST(Packet, IsFramedWithItsChecksum) { EXPECT_EQ(frame_packet("OK"), "$OK#9a"); }

TEST(PacketReader, WaitsForAWholePacket) {
  PacketReader reader;
  for (const char byte : std::string_view("+$OK#9")) {
    reader.feed({&byte, 1});
    EXPECT_FALSE(reader.next());
  }
  reader.feed("a");
  EXPECT_EQ(reader.next()->payload, "OK");
  EXPECT_FALSE(reader.next());
}

TEST(PacketReader, ExpandsRuns) {
  PacketReader reader;
  reader.feed(frame_packet("10* 2"));
  EXPECT_EQ(reader.next()->payload, "100002");
}

TEST(PacketReader, TakesCtrlCOnlyBetweenPackets) {
  PacketReader reader;
  reader.feed("\x03" + frame_packet("X0,1:\x03"));
  EXPECT_EQ(reader.next()->kind, Packet::Kind::Interrupt);
  EXPECT_EQ(reader.next()->payload, "X0,1:\x03");
}

TEST(PacketReader, GoesOnAfterACorruptPacket) {
  PacketReader reader;
  reader.feed("$OK#00" + frame_packet("* ") + frame_packet("0*") + frame_packet("g"));
  for (int i = 0; i < 3; ++i) EXPECT_EQ(reader.next()->kind, Packet::Kind::Corrupt);
  EXPECT_EQ(reader.next()->payload, "g");
}

TEST(Encoding, EveryByteSurvives) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(from_hex(to_hex(bytes)), bytes);
  PacketReader reader;
  reader.feed(frame_packet(escape_binary(bytes)));
  EXPECT_EQ(unescape_binary(reader.next()->payload), bytes);
}

TEST(Encoding, RefusesBadText) {
  EXPECT_THROW(parse_hex(""), Error);
  EXPECT_THROW(parse_hex("12g"), Error);
  EXPECT_THROW(parse_hex("10000000000000000"), Error);
  EXPECT_THROW(from_hex("abc"), Error);
  EXPECT_THROW(unescape_binary("a}"), Error);
}

TEST(Encoding, TransfersADocumentInParts) {
  EXPECT_EQ(transfer_reply("abc#e", {0, 3}), "mabc");
  EXPECT_EQ(transfer_reply("abc#e", {3, 3}),
            "l}\x03"
            "e");
  EXPECT_EQ(transfer_reply("abc#e", {9, 3}), "l");
}

TEST(ResumeRequest, GivesEachThreadItsFirstAction) {
  const char* packet = "vCont;r10,20:p5.6;C0b:p5.7;c:p5.-1";
  const ResumeRequest request = ResumeRequest::parse(packet);
  EXPECT_EQ(request.text(), packet);
  EXPECT_EQ(request.action_for({5, 6})->range_end, 0x20U);
  EXPECT_EQ(request.action_for({5, 7})->signal, 11);
  EXPECT_FALSE(request.action_for({5, 8})->step);
  EXPECT_FALSE(request.action_for({6, 6}));
  EXPECT_TRUE(ResumeRequest::parse("vCont;c").action_for({6, 6}));
}

TEST(FileReads, AreWholeOnlyWhereTheyGoOn) {
  FileReads reads;
  EXPECT_EQ(reads.shorten("vFile:pread:4,2001f,0"), "vFile:pread:4,1000,0");
  EXPECT_EQ(reads.shorten("vFile:pread:4,2001f,1000"), "vFile:pread:4,2001f,1000");
  EXPECT_EQ(reads.shorten("vFile:pread:4,2001f,20975"), "vFile:pread:4,2001f,20975");
  EXPECT_EQ(reads.shorten("vFile:pread:4,2001f,fd870"), "vFile:pread:4,1000,fd870");
  EXPECT_EQ(reads.shorten("vFile:pread:4,10,40"), "vFile:pread:4,10,40");
  EXPECT_EQ(reads.shorten("vFile:open:61,0,0"), "vFile:open:61,0,0");
}

TEST(StopReply, IsPassedOnUnchanged) {
  for (const char* packet : {"T05swbreak:;06:00ff;thread:p1f.20;core:1;", "W00;process:1f", "N"}) {
    EXPECT_EQ(StopReply::parse(packet).text(), packet);
  }
  EXPECT_EQ(StopReply::parse("T0506:00;thread:p1f.20;").thread(), (Thread{0x1f, 0x20}));
  EXPECT_EQ(StopReply::parse("W7;process:1f").code, 7);
  EXPECT_EQ(StopReply::parse("X9;process:1f").thread().pid, 0x1f);
}

}  // namespace
}  // namespace lanestep::remote
