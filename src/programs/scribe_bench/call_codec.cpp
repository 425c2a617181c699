#include "programs/scribe_bench/call_codec.h"

#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <vector>

#include "scribe.h"

namespace scribed {
namespace {

using apache::thrift::protocol::TBinaryProtocol;
using apache::thrift::transport::TFramedTransport;
using apache::thrift::transport::TMemoryBuffer;

constexpr std::size_t length_size = 4;

std::size_t declared_frame_size(std::string_view received) {
  std::size_t length = 0;
  for (const char byte : received.substr(0, length_size)) {
    length = (length << 8U) | static_cast<unsigned char>(byte);
  }
  return length_size + length;
}

LogReply read_reply(std::string_view body) {
  std::vector<std::uint8_t> bytes(body.begin(), body.end());
  const auto protocol = std::make_shared<TBinaryProtocol>(
      std::make_shared<TMemoryBuffer>(bytes.data(), static_cast<std::uint32_t>(bytes.size())));
  protocol->setStringSizeLimit(ReplyDecoder::max_frame_size);
  protocol->setContainerSizeLimit(ReplyDecoder::max_frame_size);
  const auto result = scribe::thrift::scribeClient(protocol).recv_Log();
  return result == scribe::thrift::ResultCode::OK ? LogReply::ok : LogReply::try_later;
}

}  // namespace

std::string encode_log_call(std::span<const GeneratedMessage> messages) {
  std::vector<scribe::thrift::LogEntry> entries;
  entries.reserve(messages.size());
  for (const GeneratedMessage& message : messages) {
    scribe::thrift::LogEntry& entry = entries.emplace_back();
    entry.category = message.category;
    entry.message = message.text;
  }
  const auto frame = std::make_shared<TMemoryBuffer>();
  scribe::thrift::scribeClient client(
      std::make_shared<TBinaryProtocol>(std::make_shared<TFramedTransport>(frame)));
  client.send_Log(entries);
  return frame->getBufferAsString();
}

std::string encode_lines(std::span<const GeneratedMessage> messages) {
  std::string lines;
  for (const GeneratedMessage& message : messages) {
    lines += message.text;
  }
  return lines;
}

std::optional<LogReply> ReplyDecoder::decode(std::string_view received) {
  if (received == last_frame_) {
    return last_reply_;
  }
  if (received.size() < length_size) {
    return std::nullopt;
  }
  const std::size_t frame_size = declared_frame_size(received);
  if (frame_size > max_frame_size || frame_size < received.size()) {
    throw std::runtime_error("the server's answer is not a reply to Log()");
  }
  if (received.size() < frame_size) {
    return std::nullopt;
  }
  last_reply_ = read_reply(received.substr(length_size));
  last_frame_ = received;
  return last_reply_;
}

}  // namespace scribed
