#pragma once

#include <optional>

#include "api/message.h"
#include "net/stream.h"

namespace scribed {

/// A client's connection to a framed Thrift server. Not to be used after it has thrown.
class ThriftChannel {
 public:
  ThriftChannel(Dialer& dialer, const Destination& destination);

  /// True for OK, false for TRY_LATER. With a `stream`, a scribed skips the messages that it has.
  bool log(std::span<const Message> messages, std::optional<StreamId> stream);

  /// The same in two steps, so that calls can be pipelined. Replies are received in the order of the calls.
  void send_log(std::span<const Message> messages, std::optional<StreamId> stream);
  bool receive_log_reply();

  /// A frame goes out and comes back without its length.
  void send(std::string_view frame);
  std::string receive();

  /// Whether the server has closed the connection while it was idle.
  bool is_stale();

 private:
  void read(std::span<char> into);

  std::unique_ptr<Stream> stream_;
  Duration timeout_;
  std::uint16_t sent_count_ = 0;
  std::uint16_t received_count_ = 0;
};

}  // namespace scribed
