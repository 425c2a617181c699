#include <gmock/gmock.h>

#include "inputs/forward/forward_codec.h"
#include "inputs/http/ingest_codec.h"
#include "protocols/forward/msgpack.h"
#include "support/recording_channel.h"
#include "support/test_environment.h"

namespace scribed {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class CodecTest : public testing::Test {
 protected:
  static constexpr std::size_t max_request_size = 1024 * 1024;

  std::unique_ptr<Codec> make_forward_codec(const std::string& message_field = "") {
    return forward::make_codec(std::make_shared<forward::Settings>(test_.env, EntrySettings{"forward"},
                                                                   message_field, max_request_size));
  }
  std::unique_ptr<Codec> make_http_codec() {
    return http_input::make_codec(
        std::make_shared<http_input::Settings>(test_.env, EntrySettings{"http"}, "", max_request_size));
  }

  static std::string make_post(std::string_view path, std::string_view body) {
    return fmt::format("POST {} HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
                       path, body.size(), body);
  }

  TestEnvironment test_;
  RecordingChannel channel_;
};

// {"k": 1}, and the option {"chunk": "id"} with its acknowledgement.
constexpr const char* small_record = "\x81\xa1k\x01";
constexpr const char* chunk_option =
    "\x81\xa5"
    "chunk\xa2id";
constexpr const char* chunk_ack =
    "\x81\xa3"
    "ack\xa2id";

TEST_F(CodecTest, ForwardDecodesEachModeAtAnyReadSize) {
  const std::string event = "\x92\x05"s + small_record;
  const std::string stream = "\x93\xa1t\x05"s + small_record +                 // Message
                             "\xc0" +                                          // heartbeat
                             "\x93\xa1t\x92" + event + event + chunk_option +  // Forward
                             "\x93\xa1t\xc4\x06" + event + chunk_option +      // PackedForward
                             "\x92\xa1t\x91\x92\x92\xd7\0\0\0\0\x05\0\0\0\0\x80"s +
                             small_record;  // Fluent Bit's
  for (std::size_t piece_size = 1; piece_size <= stream.size(); ++piece_size) {
    RecordingChannel channel;
    channel.feed(*make_forward_codec(), stream, piece_size);
    EXPECT_EQ(channel.get_texts(), std::vector<std::string>(5, R"({"k":1})"));
    EXPECT_EQ(channel.replies, std::string(chunk_ack) + chunk_ack);
    for (const auto& entry : channel.entries) EXPECT_EQ(entry.time, 5'000'000'000);
  }
}

TEST_F(CodecTest, ForwardConvertsEachTypeToJson) {
  channel_.feed(*make_forward_codec(),
                "\x93\xa1t\x05\x82\x07\x97\xc0\xc3\xff\xd1\xff\x00\xca\x3f\xc0\0\0\xca\x7f\xc0\0\0"
                "\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xa1s\xc4\x02\"\n"s);
  EXPECT_THAT(channel_.get_texts(),
              ElementsAre(R"({"7":[null,true,-1,-256,1.5,null,18446744073709551615],"s":"\"\n"})"));
}

TEST_F(CodecTest, ForwardKeepsEarlierRequestsAndRefusesABrokenOneWhole) {
  const std::string valid = "\x94\xa1t\x05"s + small_record + chunk_option;
  const std::string broken = "\x93\xa1t\x92\x92\x05"s + small_record + "\x92\x05\x01" + chunk_option;
  channel_.feed(*make_forward_codec(), valid + broken + valid);
  EXPECT_EQ(channel_.entries.size(), 1);
  EXPECT_EQ(channel_.replies, chunk_ack);
  EXPECT_TRUE(channel_.is_closed);
}

TEST_F(CodecTest, ForwardRefusesClaimedSizesAndDeepNestingAtOnce) {
  for (const std::string& stream : {"\x92\xa1t\xc6\x7f\xff\xff\xff"s, "\x92\xa1t\xdd\xff\xff\xff\xff"s,
                                    "\x93\xa1t\x05\x81\xa1k" + std::string(100'000, '\x91') + "\x01",
                                    "\x93\xa0\x05"s + small_record, "\xc1"s}) {
    RecordingChannel channel;
    channel.feed(*make_forward_codec(), stream);
    EXPECT_TRUE(channel.is_closed);
    EXPECT_THAT(channel.entries, IsEmpty());
  }
}

TEST_F(CodecTest, ForwardKeepsARecordWholeIfItsFieldsExceedTheAttributeLimit) {
  forward::MsgpackWriter writer;
  writer.write_array(3).write_string("t").write_unsigned(5).write_map(301).write_string("log").write_string(
      "x");
  for (int index = 0; index < 300; ++index) writer.write_string(std::to_string(index)).write_unsigned(0);
  channel_.feed(*make_forward_codec("log"), writer.get_bytes());
  EXPECT_THAT(channel_.get_texts(), ElementsAre(testing::EndsWith(R"("299":0})")));
}

TEST_F(CodecTest, HttpDecodesChunksAtAnyReadSize) {
  const std::string request =
      "POST /ingest/a HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n"
      "3\r\na\nb\r\n2;e=1\r\nc\n\r\n0\r\n\r\n";
  for (std::size_t piece_size = 1; piece_size <= request.size(); ++piece_size) {
    RecordingChannel channel;
    channel.feed(*make_http_codec(), request + request, piece_size);
    EXPECT_THAT(channel.get_texts(), ElementsAre("a", "bc", "a", "bc")) << piece_size;
    EXPECT_THAT(channel.replies, testing::StartsWith("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200"));
  }
}

TEST_F(CodecTest, HttpRefusesAmbiguousLengthsAndInvalidArrays) {
  for (const std::string& request :
       {"POST /ingest/a HTTP/1.1\r\nContent-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"s,
        "POST /ingest/a HTTP/1.1\r\nTransfer-Encoding: chunked\r\nContent-Length: 3\r\n\r\n0\r\n\r\n"s,
        make_post("/ingest/a", "[1,]"), make_post("/ingest/a", "[1 2]"), make_post("/ingest/a", "[,1]"),
        make_post("/ingest/a", "[1] 2"), make_post("/ingest/a", "1,2"), make_post("/ingest/a", "\"a")}) {
    RecordingChannel channel;
    channel.feed(*make_http_codec(), request);
    EXPECT_THAT(channel.replies, HasSubstr(" 400 ")) << request;
    EXPECT_THAT(channel.entries, IsEmpty());
  }
}

TEST_F(CodecTest, HttpWaitsForMemoryAndThenStoresOnce) {
  const auto codec = make_http_codec();
  channel_.memory_limit = 0;
  channel_.feed(*codec, make_post("/ingest/a", '"' + std::string(500'000, 'x') + '"'));
  EXPECT_THAT(channel_.replies, IsEmpty());
  channel_.memory_limit = 16 * max_request_size;
  channel_.feed(*codec, "");
  EXPECT_EQ(channel_.entries.size(), 1);
}

TEST_F(CodecTest, OtlpConvertsValuesAndPrefersRecordAttributes) {
  channel_.feed(*make_http_codec(),
                make_post("/v1/logs", R"({"future":1,"resourceLogs":[{"scopeLogs":[{"logRecords":[
      {"observedTimeUnixNano":"7","severityNumber":18,"attributes":[{"key":"a","value":{"intValue":"-1"}}],
       "body":{"kvlistValue":{"values":[{"key":"k","value":{"arrayValue":{"values":[
         {},{"boolValue":false},{"doubleValue":0.5},{"doubleValue":"NaN"},{"bytesValue":"AP8"},{"arrayValue":{}}]}}}]}}},
      {}]}],"resource":{"attributes":[{"key":"a","value":{"stringValue":"r"}}]}}]})"));
  ASSERT_THAT(channel_.get_texts(), ElementsAre(R"({"k":[null,false,0.5,"NaN","AP8=",[]]})", ""));
  EXPECT_EQ(channel_.entries[0].time, 7);
  EXPECT_EQ(channel_.entries[0].get_metadata().find_attribute("severity"), "ERROR");
  EXPECT_EQ(channel_.entries[0].get_metadata().find_attribute("a"), "-1");
  EXPECT_EQ(channel_.entries[1].get_metadata().find_attribute("a"), "r");
  EXPECT_EQ(channel_.entries[1].get_metadata().get_host(), "peer");
  EXPECT_EQ(channel_.entries[1].time, RecordingChannel::receive_time);
}

}  // namespace
}  // namespace scribed
