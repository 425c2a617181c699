#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <boost/json.hpp>

#include "protocols/format/message_format.h"
#include "protocols/format/name_template.h"
#include "util/text.h"

namespace scribed {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Timestamp sample_time = 1'799'568'563'012'345'678;

class FormatTest : public testing::Test {
 protected:
  Message make_message(std::string_view text, std::string_view host = "web1",
                       std::vector<Attribute> attributes = {{"env", "prod"}}) {
    return {"app", text, 1, sample_time, Metadata::create(arena_, {host, "thrift", attributes})};
  }

  Arena arena_;
  MessageEncoder json_{MessageFormat(FormatType::json)};
};

TEST(TimeFormatterTest, FormatsRfc3339) {
  TimeFormatter formatter;
  EXPECT_EQ(formatter.format_rfc3339(0), "1970-01-01T00:00:00.000000000Z");
  EXPECT_EQ(formatter.format_rfc3339(sample_time), "2027-01-10T08:09:23.012345678Z");
  EXPECT_EQ(formatter.format_rfc3339(sample_time + 1), "2027-01-10T08:09:23.012345679Z");
  EXPECT_EQ(formatter.format_rfc3339(-1), "1969-12-31T23:59:59.999999999Z");
  EXPECT_EQ(formatter.format_date(std::numeric_limits<Timestamp>::max()), "2262-04-11");
  EXPECT_EQ(formatter.format_date(std::numeric_limits<Timestamp>::min()), "1677-09-21");
}

TEST_F(FormatTest, JsonHasEveryField) {
  EXPECT_EQ(json_.encode(make_message("a \"b\"\n")),
            R"({"time":"2027-01-10T08:09:23.012345678Z","host":"web1","source":"thrift","category":"app",)"
            R"("message":"a \"b\"\n","attributes":{"env":"prod"}})");
  EXPECT_EQ(json_.encode({"old", ""}),
            R"({"time":null,"host":"","source":"","category":"old","message":"","attributes":{}})");
}

TEST_F(FormatTest, JsonStaysValidForInvalidUtf8) {
  EXPECT_THAT(json_.encode(make_message("\xff\xfe", "h\xc3", {{"a\xff", "{"}, {"b", "é\x80"}})),
              HasSubstr(R"("host":"h\\xc3","source":"thrift","category":"app","message_base64":"//4=",)"
                        R"("attributes":{"a\\xff":"{","b":"é\\x80"}})"));
}

TEST_F(FormatTest, JsonRoundTripsAnyText) {
  const auto tokens = rc::gen::element<std::string>("a", "0123456789abcdef", "\"", "\\", "\n", "\x1f", "\x7f",
                                                    "é", "😀", std::string(1, '\0'));
  EXPECT_TRUE(rc::check([&] {
    std::string text;
    for (const std::string& token : *rc::gen::container<std::vector<std::string>>(tokens)) text += token;
    const boost::json::value parsed = boost::json::parse(json_.encode(make_message(text)));
    RC_ASSERT(std::string(parsed.at("message").as_string()) == text);
  }));
}

TEST_F(FormatTest, LongMessageIsDrainedInBoundedPieces) {
  for (const std::string_view unit : {"é\"x", "\xff"}) {
    std::string text;
    while (text.size() < 10 * MessageEncoder::piece_size) text += unit;
    std::string drained;
    std::string buffer;
    json_.append(buffer, make_message(text), [&] {
      EXPECT_LT(buffer.size(), 2 * MessageEncoder::piece_size);
      drained += std::exchange(buffer, {});
    });
    EXPECT_LT(buffer.size(), 2 * MessageEncoder::piece_size);
    drained += buffer;
    EXPECT_EQ(json_.compute_size(make_message(text)), drained.size());
    const boost::json::object parsed = boost::json::parse(drained).as_object();
    EXPECT_TRUE(unit == "\xff"
                    ? parsed.at("message_base64").as_string() == std::string(text.size() / 3 * 4, '/')
                    : parsed.at("message").as_string() == text);
  }
}

TEST_F(FormatTest, TemplateCannotBeForged) {
  MessageEncoder encoder(MessageFormat::from_template("{date} {host} {{{attributes.env}}} {message}"));
  EXPECT_EQ(encoder.encode(make_message("one\r\n2027-01-10 db1\t\x1b[2J\r\n", "a\nb")),
            "2027-01-10 a\\nb {prod} one\\r\\n2027-01-10 db1\t\\x1b[2J");
  EXPECT_EQ(encoder.encode({"old", "text"}), "- - {-} text");
}

TEST_F(FormatTest, InvalidTemplateNamesTheCause) {
  EXPECT_THAT([] { MessageFormat::from_template("{hots}"); },
              ThrowsMessage<Error>(HasSubstr("unknown placeholder {hots}; use {time}")));
  EXPECT_THAT([] { NameTemplate("{message}"); }, ThrowsMessage<Error>(HasSubstr("unknown placeholder")));
  EXPECT_THAT([] { NameTemplate("a{host"); }, ThrowsMessage<Error>(HasSubstr("unmatched '{'")));
}

TEST_F(FormatTest, NameTemplateEscapesValuesOnly) {
  const NameTemplate name("/logs/{host}/{category}-{date}-{attributes.env}");
  NameExpander expander(name, [](std::string_view value) { return file_name_for(value); });
  Message message = make_message("", "../etc");
  EXPECT_EQ(expander.expand(message), "/logs/%%..%2Fetc/app-2027-01-10-prod");
  message.time += 86'400'000'000'000;
  EXPECT_EQ(expander.expand(message), "/logs/%%..%2Fetc/app-2027-01-11-prod");
  EXPECT_EQ(expander.expand(Message{"old", ""}), "/logs/unknown/old-1970-01-01-unknown");
  EXPECT_EQ(name.replace_placeholders("*"), "/logs/*/*-*-*");
}

}  // namespace
}  // namespace scribed
