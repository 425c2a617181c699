#include <fmt/format.h>
#include <gtest/gtest.h>

#include "protocols/detection/protocol_detection.h"
#include "protocols/syslog/syslog_framer.h"
#include "protocols/syslog/syslog_parser.h"
#include "util/rfc3339.h"

namespace scribed::syslog {
namespace {

using namespace std::string_view_literals;

/// "HOST|ATTRIBUTES|TEXT", without facility and severity.
std::string describe_record(std::string_view bytes) {
  Arena arena;
  Record record;
  if (!parse_record(bytes, arena, record)) return "malformed";
  std::vector<std::string> attributes;
  for (const auto& [name, value] : std::span(record.attributes).subspan(2))
    attributes.push_back(fmt::format("{}={}", name, value));
  return fmt::format("{}|{}|{}", record.host, fmt::join(attributes, " "), record.text);
}

TEST(SyslogParser, ReadsHeadersAsDevicesSendThem) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"<34>Oct 11 22:14:15 box su: failed", "box|app=su|failed"},
      {"<34>Oct  1 22:14:15 sshd[7]: no host", "|app=sshd pid=7|no host"},
      {"<34>Oct 1 22:14:15 fe80::1 postfix/smtpd[7]: x", "fe80::1|app=postfix/smtpd pid=7|x"},
      {"<34>2027-01-10T08:00:00+01:00 box app: x", "box|app=app|x"},
      {"<34>Oct 11 22:14:15 box no tag here", "box||no tag here"},
      {"<34>Oct 11 22:14:15 2026 box app: x", "box|app=app|x"},
      {"<166>Oct 11 2026 22:14:15: %ASA-6-302013: Built", "|app=%ASA-6-302013|Built"},
      {"<189>52: *Mar  1 18:46:11.123 CET: %SYS-5-CONFIG_I: done", "|app=%SYS-5-CONFIG_I|done"},
      {"<189>52: router1: Mar  1 18:46:11: %LINK-3-UPDOWN: up", "router1|app=%LINK-3-UPDOWN|up"},
      {"<189>date=2027-01-10 time=08:00:00 devname=fw", "||date=2027-01-10 time=08:00:00 devname=fw"},
      {"<13>https://localhost/ is down", "||https://localhost/ is down"},
      {"<13>1 apple", "||1 apple"},
      {"<13>", "||"},
      {"<13>1 - - - - - -", "||"},
      {"<13>1 - h a 1 m - \xef\xbb\xbftext", "h|app=a pid=1 msgid=m|text"},
      {R"(<13>1 - h - - - [a x="1\]" y="\n"][b][c z=""] t)", R"(h|a.x=1] a.y=\n c.z=|t)"},
      {R"(<13>1 - h - - - [a x="1)", "malformed"},
      {"<13>1 - h", "malformed"},
      {"<192>x", "malformed"},
      {"<>x", "malformed"},
      {"text", "malformed"},
  };
  for (const auto& [bytes, expected] : cases) EXPECT_EQ(describe_record(bytes), expected) << bytes;
}

TEST(SyslogFramer, FramesDoNotDependOnReadSizes) {
  constexpr std::string_view stream =
      "<1>a\r\n\n6 <1>b\nc<1>d\0"
      "2024 x\n12345678\n123456789\n10 <1>4567890<1>end"sv;
  const std::vector<std::string> expected{"<1>a",     "<1>b\nc", "<1>d",     "2024 x", "12345678",
                                          "12345678", "+9",      "<1>45678", "+90",    "<1>end"};
  for (std::size_t piece_size = 1; piece_size <= stream.size(); ++piece_size) {
    Framer framer(8);
    std::vector<std::string> frames;
    std::string pending;
    for (std::size_t offset = 0; offset < stream.size(); offset += piece_size) {
      pending += stream.substr(offset, piece_size);
      pending.erase(0,
                    framer.split(pending, offset + piece_size >= stream.size(), 100, [&](const Frame& frame) {
                      frames.push_back(fmt::format("{}{}", frame.is_continuation ? "+" : "", frame.bytes));
                    }));
    }
    EXPECT_EQ(frames, expected) << piece_size;
  }
}

TEST(Rfc3339, ParsesValidTimesOnly) {
  EXPECT_EQ(parse_rfc3339("2023-11-14T22:13:20Z"), 1'700'000'000'000'000'000);
  EXPECT_EQ(parse_rfc3339("2023-11-14T20:43:20.1234567891-01:30"), 1'700'000'000'123'456'789);
  for (const char* text : {"", "2023-02-29T00:00:00Z", "2023-11-14T24:00:00Z", "2023-11-14T22:13:20",
                           "2023-11-14T22:13:20.Z", "9999-01-01T00:00:00Z", "2023-11-14T22:13:20Zx"})
    EXPECT_EQ(parse_rfc3339(text), std::nullopt) << text;
}

TEST(ProtocolDetection, RecognizesFirstBytes) {
  EXPECT_EQ(detect_protocol("\x16\x03\x01"), Protocol::tls);
  EXPECT_EQ(detect_protocol("POST /x"), Protocol::http);
  EXPECT_EQ(detect_protocol("PRI * HTTP/2.0"), Protocol::http2);
  EXPECT_EQ(detect_protocol("\0\0\0\x20\x80\x01"sv), Protocol::thrift);
  EXPECT_EQ(detect_protocol("\x93\xa3tag"), Protocol::forward);
  EXPECT_EQ(detect_protocol("57 <13>1"), Protocol::syslog);
  for (const char* text : {"<html>", "12", "12 ", "GET out", "<13"})
    EXPECT_EQ(detect_protocol(text), Protocol::unknown) << text;
}

}  // namespace
}  // namespace scribed::syslog
