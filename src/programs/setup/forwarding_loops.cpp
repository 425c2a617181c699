#include "programs/setup/forwarding_loops.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "net/address.h"
#include "net/local_addresses.h"

namespace scribed {
namespace {

struct ListeningPort {
  const char* key;
  std::uint16_t port;
  std::vector<std::string> bind_addresses;  // none: all
};

/// Whether a connection to `destination` reaches a socket that is bound to `bind_addresses`.
bool reaches_listener(IpBytes destination, const std::vector<std::string>& bind_addresses) {
  if (is_unspecified(destination)) destination = get_loopback_address(is_ipv4(destination));
  if (bind_addresses.empty()) return is_local_address(destination);
  return std::ranges::any_of(bind_addresses, [&](const std::string& text) {
    const auto bound = parse_ip(text);
    if (!bound || is_ipv4(*bound) != is_ipv4(destination)) return false;
    return is_unspecified(*bound) ? is_local_address(destination) : *bound == destination;
  });
}

}  // namespace

void check_forwarding_loops(std::span<const UpstreamSpec> upstreams, const Settings& settings,
                            Diagnostics& diagnostics) {
  const ListenerOptions& listener = settings.app.listener;
  const std::vector<ListeningPort> ports{{"port", settings.server.engine.port, listener.bind_addresses},
                                         {"tls_port", listener.tls_port, listener.tls_bind_addresses},
                                         {"http_port", settings.app.http.port, {settings.app.http.address}}};
  for (const UpstreamSpec& upstream : upstreams) {
    for (const ListeningPort& own : ports) {
      const auto reaches_own_port = [&](const IpBytes& ip) {
        return reaches_listener(ip, own.bind_addresses);
      };
      if (upstream.port == own.port &&
          std::ranges::any_of(resolve_offline(upstream.host), reaches_own_port)) {
        diagnostics.error(upstream.line,
                          fmt::format("{} is this server's own {}: the store would send to itself",
                                      Address{upstream.host, upstream.port}.to_string(), own.key));
      }
    }
  }
}

}  // namespace scribed
