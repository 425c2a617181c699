#pragma once

#include "net/socket_dialer.h"
#include "net/thrift_channel.h"
#include "util/error.h"

namespace scribed {

/// Sends standard input to one category. Throws Error.
class Sender {
 public:
  Sender(Address address, std::string category);

  /// Returns false for TRY_LATER.
  bool send_whole();

  /// Sends lines as they come: many to a call when they come quickly.
  void send_lines();

 private:
  /// Waits for some input, then takes what else is ready. Returns false at its end.
  bool read_more();
  bool call(std::span<const Message> messages);

  SocketDialer dialer_;
  Destination destination_;
  std::string category_;
  std::optional<ThriftChannel> channel_;
  std::string input_;
  std::uint64_t stored_lines_ = 0;
};

}  // namespace scribed
