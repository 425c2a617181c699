#pragma once

#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TVirtualTransport.h>

#include "net/thrift_channel.h"
#include "protocols/thrift/thrift_wire.h"

namespace scribed {

/// Lets a client that Thrift generated talk through a channel.
class ChannelTransport final : public apache::thrift::transport::TVirtualTransport<ChannelTransport> {
 public:
  ChannelTransport(Dialer& dialer, const Destination& destination) : channel_(dialer, destination) {}

  void write(const std::uint8_t* bytes, std::uint32_t size) { request_.append(bytes, bytes + size); }
  void flush() override { channel_.send(std::exchange(request_, {})); }

  std::uint32_t read(std::uint8_t* into, std::uint32_t size) {
    if (unread_.empty()) {
      unread_ = reply_ = channel_.receive();
      check_message(reply_);  // generated code would allocate whatever a length says
    }
    const std::size_t count = unread_.copy(reinterpret_cast<char*>(into), size);
    unread_.remove_prefix(count);
    return static_cast<std::uint32_t>(count);
  }

 private:
  ThriftChannel channel_;
  std::string request_;
  std::string reply_;
  std::string_view unread_;
};

template <class Client>
Client connect_client(Dialer& dialer, const Destination& destination) {
  return Client(std::make_shared<apache::thrift::protocol::TBinaryProtocol>(
      std::make_shared<ChannelTransport>(dialer, destination)));
}

}  // namespace scribed
