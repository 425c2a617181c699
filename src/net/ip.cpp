#include "net/ip.h"

#include <netinet/in.h>

#include <bit>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <charconv>

namespace scribed {
namespace {

namespace ip = boost::asio::ip;

IpBytes map_to_ipv6(const ip::address& address) {
  return (address.is_v4() ? ip::make_address_v6(ip::v4_mapped, address.to_v4()) : address.to_v6()).to_bytes();
}

ip::address unmap_address(const IpBytes& bytes) {
  const ip::address_v6 address(bytes);
  if (address.is_v4_mapped()) return ip::make_address_v4(ip::v4_mapped, address);
  return address;
}

IpBytes get_network_address(const IpBytes& address, unsigned short prefix_length) {
  return ip::network_v6(ip::address_v6(address), prefix_length).network().to_bytes();
}

}  // namespace

std::optional<IpBytes> parse_ip(const std::string& text) {
  boost::system::error_code error;
  const ip::address address = ip::make_address(text, error);
  if (error || text.contains('%')) return std::nullopt;  // IpBytes has no scope ID
  return map_to_ipv6(address);
}

std::optional<IpBytes> get_ip(const sockaddr* address) {
  if (address && address->sa_family == AF_INET)
    return map_to_ipv6(ip::address_v4(ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr)));
  if (address && address->sa_family == AF_INET6)
    return std::bit_cast<IpBytes>(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  return std::nullopt;
}

IpBytes get_loopback_address(bool is_ipv4) {
  return is_ipv4 ? map_to_ipv6(ip::address_v4::loopback()) : ip::address_v6::loopback().to_bytes();
}

bool is_ipv4(const IpBytes& address) { return unmap_address(address).is_v4(); }

bool is_loopback(const IpBytes& address) { return unmap_address(address).is_loopback(); }

bool is_unspecified(const IpBytes& address) { return unmap_address(address).is_unspecified(); }

// Not make_network_v4(), which requires a prefix length and reads it with atoi(), so that it can overflow.
std::optional<IpRange> IpRange::parse(const std::string& text) {
  const std::size_t slash = text.find('/');
  const auto address = parse_ip(text.substr(0, slash));
  if (!address) return std::nullopt;
  const unsigned width = text.contains(':') ? 128 : 32;
  unsigned bits = width;
  if (slash != std::string::npos) {
    const auto [end, error] = std::from_chars(text.data() + slash + 1, text.data() + text.size(), bits);
    if (error != std::errc{} || end != text.data() + text.size() || bits > width) return std::nullopt;
  }
  const auto prefix_length = static_cast<unsigned short>(bits + 128 - width);
  return IpRange(get_network_address(*address, prefix_length), prefix_length);
}

bool IpRange::contains(const IpBytes& address) const {
  return get_network_address(address, prefix_length_) == network_address_;
}

std::string format_ip(const IpBytes& address) {
  const boost::asio::ip::address_v6 ipv6(address);
  return ipv6.is_v4_mapped() ? make_address_v4(boost::asio::ip::v4_mapped, ipv6).to_string()
                             : ipv6.to_string();
}

bool is_allowed(std::span<const IpRange> allow_from, const IpBytes& address) {
  return allow_from.empty() ||
         std::ranges::any_of(allow_from, [&](const IpRange& range) { return range.contains(address); });
}

}  // namespace scribed
