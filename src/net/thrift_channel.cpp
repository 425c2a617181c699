#include "net/thrift_channel.h"

#include <array>

#include "protocols/thrift/thrift_wire.h"
#include "util/error.h"

namespace scribed {
namespace {

constexpr std::size_t max_reply_size = 256 * 1024 * 1024;
constexpr std::size_t reply_step = 64 * 1024;

/// Scribe's own probe is an empty Log() call. Any other service answers it with an exception.
Destination add_probe(Destination destination) {
  destination.probe = write_log_call(0, {}, std::nullopt);
  return destination;
}

}  // namespace

ThriftChannel::ThriftChannel(Dialer& dialer, const Destination& destination)
    : stream_(dialer.connect(add_probe(destination), {})), timeout_(destination.timeout) {}

bool ThriftChannel::log(std::span<const Message> messages, std::optional<StreamId> stream) {
  send_log(messages, stream);
  return receive_log_reply();
}

void ThriftChannel::send_log(std::span<const Message> messages, std::optional<StreamId> stream) {
  stream_->write(write_log_call(++sent_count_, messages, stream));
}

bool ThriftChannel::receive_log_reply() { return read_log_reply(receive(), ++received_count_); }

void ThriftChannel::send(std::string_view frame) { stream_->write(with_length(frame)); }

std::string ThriftChannel::receive() {
  std::string frame(frame_length_size, '\0');
  read(frame);
  const std::size_t length = read_frame_length(frame, max_reply_size);
  for (frame.clear(); frame.size() < length;) {
    const std::size_t have = frame.size();
    frame.resize(std::min(length, have + reply_step));
    read(std::span(frame).subspan(have));
  }
  return frame;
}

void ThriftChannel::read(std::span<char> into) {
  while (!into.empty()) {
    const std::size_t got = stream_->read_some(into, timeout_);
    if (got == 0) {
      throw Error("timed out: no reply within {} ms",
                  std::chrono::duration_cast<std::chrono::milliseconds>(timeout_).count());
    }
    into = into.subspan(got);
  }
}

bool ThriftChannel::is_stale() {
  std::array<char, 1> unexpected{};
  try {
    return stream_->read_some(unexpected, Duration::zero()) > 0;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace scribed
