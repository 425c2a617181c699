#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

struct sockaddr;

namespace scribed {

/// An IPv6 address, or an IPv4 one mapped into IPv6.
using IpBytes = std::array<unsigned char, 16>;

std::optional<IpBytes> parse_ip(const std::string& text);
/// Nothing if `address` is null or is neither AF_INET nor AF_INET6.
std::optional<IpBytes> get_ip(const sockaddr* address);
/// In the usual notation, in which a mapped address is IPv4.
std::string format_ip(const IpBytes& address);
/// 127.0.0.1 or ::1.
IpBytes get_loopback_address(bool is_ipv4);

bool is_ipv4(const IpBytes& address);
bool is_loopback(const IpBytes& address);
/// 0.0.0.0 or ::.
bool is_unspecified(const IpBytes& address);

class IpRange {
 public:
  /// An address, or ADDRESS/BITS.
  static std::optional<IpRange> parse(const std::string& text);

  bool contains(const IpBytes& address) const;

 private:
  IpRange(const IpBytes& network_address, unsigned short prefix_length)
      : network_address_(network_address), prefix_length_(prefix_length) {}

  IpBytes network_address_;
  unsigned short prefix_length_;
};

/// An empty `allow_from` allows every address.
bool is_allowed(std::span<const IpRange> allow_from, const IpBytes& address);

}  // namespace scribed
