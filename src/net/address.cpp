#include "net/address.h"

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <charconv>

#include "util/error.h"

namespace scribed {

std::string Address::to_string() const {
  if (port == 0) return host;
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Address parse_address(std::string_view text, std::uint16_t default_port) {
  std::string_view host = text;
  std::uint16_t port = default_port;
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && colon > 0 && (text.find(':') == colon || text[colon - 1] == ']')) {
    host = text.substr(0, colon);
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), port);
    if (error != std::errc{} || end != text.end()) port = 0;
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || port == 0 || (colon == 0 && text.size() > 1)) {
    throw Error("'{}' is not HOST or HOST:PORT with a port from 1 to 65535", text);
  }
  return {std::string(host), port};
}

std::vector<Address> resolve_address(const Address& address) {
  if (address.port == 0) return {address};
  using Resolver = boost::asio::ip::tcp::resolver;
  boost::asio::io_context io(1);
  boost::system::error_code error;
  std::vector<Address> addresses;
  for (const auto& entry :
       Resolver(io).resolve(address.host, std::to_string(address.port), Resolver::numeric_service, error)) {
    Address numeric{entry.endpoint().address().to_string(), address.port};
    if (!std::ranges::contains(addresses, numeric)) addresses.push_back(std::move(numeric));
  }
  if (addresses.empty()) throw Error("cannot resolve the name: {}", error.message());
  return addresses;
}

}  // namespace scribed
