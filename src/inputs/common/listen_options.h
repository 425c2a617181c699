#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/options.h"
#include "net/server/listener.h"

namespace scribed {

/// `unix_stream` and `unix_datagram` have the socket's path as the host, and port 0.
enum class Transport : std::uint8_t { tcp, tls, udp, unix_stream, unix_datagram };

struct ListenAddress {
  Transport transport = Transport::tcp;
  /// An IP address, `localhost` for both loopback addresses, or empty for all addresses.
  Address address{};

  bool is_datagram() const { return transport == Transport::udp || transport == Transport::unix_datagram; }
  bool is_unix() const { return address.port == 0; }
  std::string to_string() const;
  bool operator==(const ListenAddress&) const = default;
};

struct ListenOptions {
  std::vector<ListenAddress> addresses{};
  ListenerSettings settings{};
};

/// With datagrams, `udp://` is allowed, `unix://` is a datagram socket, and no scheme means TCP and UDP.
enum class SocketTypes : std::uint8_t { stream, stream_and_datagram };

/// Declares `listen`, `allow_from`, `max_conn` and the TLS keys.
ListenOptions read_listen_options(Options& options, SocketTypes socket_types);

/// Declares a size key, which must be from 1 KiB to `maximum`.
std::size_t read_size_limit(Options& options, std::string_view key, std::string_view fallback,
                            std::string_view maximum, std::string_view help);

}  // namespace scribed
