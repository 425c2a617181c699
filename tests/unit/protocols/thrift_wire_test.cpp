#include "protocols/thrift/thrift_wire.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <scribe.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include "util/error.h"

namespace scribed {
namespace {

namespace idl = ::scribe::thrift;
namespace protocol = apache::thrift::protocol;
using apache::thrift::transport::TMemoryBuffer;
using testing::HasSubstr;
using testing::ThrowsMessage;
using namespace std::string_literals;

using Pairs = std::vector<std::pair<std::string, std::string>>;

constexpr std::size_t no_limit = 1 << 30;

/// Thrift's own protocol, over a frame in memory.
struct Wire {
  explicit Wire(bool is_strict, std::string_view frame = {})
      : binary(std::make_shared<protocol::TBinaryProtocol>(buffer, 0, 0, is_strict, is_strict)) {
    if (frame.empty()) return;
    buffer->write(reinterpret_cast<const std::uint8_t*>(frame.data()),
                  static_cast<std::uint32_t>(frame.size()));
  }
  std::string bytes() const { return buffer->getBufferAsString(); }

  std::shared_ptr<TMemoryBuffer> buffer = std::make_shared<TMemoryBuffer>();
  std::shared_ptr<protocol::TBinaryProtocol> binary;
};

/// Thrift's own server.
struct GeneratedServer final : idl::scribeNull {
  idl::ResultCode::type Log(const std::vector<idl::LogEntry>& entries) override {
    for (const idl::LogEntry& entry : entries) received.emplace_back(entry.category, entry.message);
    return result;
  }

  std::string answer(std::string_view frame, bool is_strict) {
    const Wire request(is_strict, frame);
    const Wire reply(is_strict);
    idl::scribeProcessor({this, [](auto*) {}}).process(request.binary, reply.binary, nullptr);
    EXPECT_EQ(request.bytes(), "");
    return reply.bytes();
  }

  idl::ResultCode::type result = idl::ResultCode::OK;
  Pairs received;
};

std::string generated_call(const Pairs& pairs, bool is_strict) {
  std::vector<idl::LogEntry> entries(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) std::tie(entries[i].category, entries[i].message) = pairs[i];
  const Wire wire(is_strict);
  idl::scribeClient(wire.binary).send_Log(entries);
  return wire.bytes();
}

std::vector<Message> numbered(const Pairs& pairs) {
  std::vector<Message> messages;
  for (SequenceNumber number = *rc::gen::inRange<SequenceNumber>(0, SequenceNumber{1} << 62U);
       const auto& [category, text] : pairs) {
    messages.push_back({category, text, number});
    number += *rc::gen::inRange<SequenceNumber>(1, SequenceNumber{1} << *rc::gen::inRange(1U, 50U));
  }
  return messages;
}

std::string frame_of(const std::string& sent) {
  EXPECT_EQ(read_frame_length(sent, no_limit), sent.size() - frame_length_size);
  return sent.substr(frame_length_size);
}

LogArguments read_call(std::string_view frame) {
  return read_log_arguments(read_call_header(frame).arguments, no_limit);
}

Pairs pairs_of(const LogArguments& arguments) {
  Pairs pairs;
  for (const Entry& entry : arguments.entries) pairs.emplace_back(entry.category, entry.text);
  return pairs;
}

RC_GTEST_PROP(ThriftWire, ReadsWhatAGeneratedClientWrites, (const Pairs& pairs, bool is_strict)) {
  const std::string frame = generated_call(pairs, is_strict);
  RC_ASSERT(read_call_header(frame).method == "Log");
  RC_ASSERT(read_call_header(frame).is_strict == is_strict);
  RC_ASSERT(pairs_of(read_call(frame)) == pairs);
  RC_ASSERT(!read_call(frame).positions);
}

RC_GTEST_PROP(ThriftWire, AGeneratedServerReadsOurCallAndWeReadItsReply,
              (const Pairs& pairs, std::int32_t sequence, bool with_positions, bool ok)) {
  GeneratedServer server;
  server.result = ok ? idl::ResultCode::OK : idl::ResultCode::TRY_LATER;
  const auto stream = with_positions ? std::optional<StreamId>(7) : std::nullopt;
  const std::string reply = server.answer(frame_of(write_log_call(sequence, numbered(pairs), stream)), true);
  RC_ASSERT(server.received == pairs);
  RC_ASSERT(read_log_reply(reply, sequence) == ok);
}

RC_GTEST_PROP(ThriftWire, OurReplyEqualsThatOfAGeneratedServer, (bool is_strict, bool ok)) {
  GeneratedServer server;
  server.result = ok ? idl::ResultCode::OK : idl::ResultCode::TRY_LATER;
  const std::string call = generated_call({}, is_strict);
  RC_ASSERT(frame_of(write_log_reply(is_strict, read_call_header(call).sequence, ok)) ==
            server.answer(call, is_strict));
}

RC_GTEST_PROP(ThriftWire, PositionsSurviveAHop, ()) {
  const Pairs pairs = *rc::gen::nonEmpty<Pairs>();
  const StreamId stream = *rc::gen::nonZero<StreamId>();
  const std::vector<Message> messages = numbered(pairs);
  const Positions positions = read_call(frame_of(write_log_call(1, messages, stream))).positions.value();
  RC_ASSERT(positions.stream == stream);
  RC_ASSERT(std::ranges::equal(positions.numbers, messages, {}, {}, &Message::number));
}

RC_GTEST_PROP(ThriftWire, ACallThatIsCutShortIsRefused, (const Pairs& pairs, bool is_strict)) {
  std::string frame = generated_call(pairs, is_strict);
  frame.resize(*rc::gen::inRange<std::size_t>(0, frame.size()));
  RC_ASSERT_THROWS_AS(read_call(frame), Error);
  RC_ASSERT_THROWS_AS(check_message(frame), Error);
}

TEST(ThriftWire, UnknownFieldsAreSkipped) {
  const std::string map = "\x0d\0\x09\x0b\x08\0\0\0\1\0\0\0\1k\0\0\0\5"s;
  const std::string entry = "\x0b\0\2\0\0\0\2hi"s + map + "\x0b\0\1\0\0\0\3web\0"s;
  const std::string arguments = map + "\x0f\0\1\x0c\0\0\0\1"s + entry + '\0';
  EXPECT_EQ(pairs_of(read_log_arguments(arguments, no_limit)), (Pairs{{"web", "hi"}}));
}

TEST(ThriftWire, PositionsThatDoNotRiseAreIgnored) {
  const std::vector<Message> messages{{"web", "a", 5}, {"web", "b", 5}};
  const std::string frame = frame_of(write_log_call(1, messages, 7));
  EXPECT_EQ(read_call(frame).entries.size(), 2);
  EXPECT_FALSE(read_call(frame).positions);
}

TEST(ThriftWire, AReplyToAnotherCallIsAnError) {
  EXPECT_THROW(read_log_reply(frame_of(write_log_reply(true, 1, true)), 2), Error);
}

TEST(ThriftWire, ClaimsBeyondTheFrameAreRefused) {
  const auto refuses = [](const std::string& arguments, const char* cause) {
    EXPECT_THAT([&] { read_log_arguments(arguments, no_limit); }, ThrowsMessage<Error>(HasSubstr(cause)));
  };
  refuses("\x0f\0\1\x0c\x7f\xff\xff\xff"s, "a list claims 2147483647 items");
  refuses("\x0f\0\1\x0c\0\0\0\1\x0b\0\2\xff\xff\xff\xff"s, "a value claims 4294967295 bytes");
  refuses("\x0f\0\1\x0c\0\1\0\0"s + std::string(65537, '\0'), "the call claims 65536 messages");
  refuses(std::string(300, '\x0c'), "nested more than 32 deep");
}

TEST(ThriftWire, MetadataCrossesAHopAndCountsIt) {
  Arena arena;
  const Attribute attribute{"pod", "\xff"};
  const Metadata metadata = Metadata::create(arena, {"edge", "/var/log/app", {&attribute, 1}});
  const std::vector<Message> messages{
      {"web", "a", 1, 50, metadata}, {"web", "b", 2, -7, metadata}, {"web", "c", 3}};
  const std::string frame = frame_of(write_log_call(1, messages, 9));
  const std::vector<Entry> entries = read_log_arguments(read_call_header(frame).arguments, no_limit).entries;
  EXPECT_THAT(entries,
              testing::ElementsAre(testing::Field(&Entry::time, 50), testing::Field(&Entry::time, -7),
                                   testing::Field(&Entry::time, 0)));
  EXPECT_EQ(entries[1].metadata.get_host(), "edge");
  EXPECT_EQ(entries[1].metadata.find_attribute("pod"), "\xff");
  EXPECT_EQ(entries[1].metadata.get_hop_count(), 1);
  EXPECT_TRUE(entries[2].metadata.is_empty());
}

TEST(ThriftWire, SharedMetadataCannotExpandBeyondTheLimit) {
  Arena arena;
  const std::string source(max_source_size, 's');
  const std::vector messages(5000, Message{"web", "a", 0, 1, Metadata::create(arena, {"edge", source})});
  const std::string frame = frame_of(write_log_call(1, messages, std::nullopt));
  EXPECT_THAT([&] { read_log_arguments(read_call_header(frame).arguments, frame.size()); },
              ThrowsMessage<Error>(HasSubstr("the metadata of all messages exceeds")));
}

TEST(ThriftWire, OtherProtocolsAreNamed) {
  for (const auto& sample : Pairs{{"GET /", "HTTP"}, {"\x16\3\1\2", "TLS"}, {"\x80\1\0\1"s, "framed"}}) {
    EXPECT_THAT([&] { read_frame_length(sample.first, 1000); },
                ThrowsMessage<Error>(HasSubstr(sample.second)));
  }
}

}  // namespace
}  // namespace scribed
