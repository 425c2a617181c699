#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace scribed {

/// A host and port, or with port 0 the path of a Unix socket.
struct Address {
  std::string host;
  std::uint16_t port = 0;

  std::string to_string() const;
  auto operator<=>(const Address&) const = default;
};

/// HOST, HOST:PORT, an IPv6 address, or [IPV6]:PORT. Throws Error.
Address parse_address(std::string_view text, std::uint16_t default_port);

/// The distinct numeric addresses of `address`, in the resolver's order; at least one. A Unix socket is its
/// own. Blocks, and throws Error.
std::vector<Address> resolve_address(const Address& address);

}  // namespace scribed
