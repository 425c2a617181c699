#include "inputs/common/listen_options.h"

#include <sys/un.h>

#include <algorithm>
#include <array>
#include <utility>

#include "config/values.h"
#include "net/tls_check.h"
#include "util/error.h"
#include "util/text.h"

namespace scribed {
namespace {

Address parse_socket_path(std::string_view path) {
  if (path.empty() || path.size() >= sizeof(sockaddr_un::sun_path) || path.contains('\0'))
    throw Error("a socket path must have 1 to {} bytes", sizeof(sockaddr_un::sun_path) - 1);
  return {std::string(path), 0};
}

/// PORT, :PORT or HOST:PORT.
Address parse_host_and_port(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "localhost" : text.substr(0, colon);
  const std::int64_t port = parse_number(text.substr(colon + 1)).value_or(0);
  if (port < 1 || port > 65535) throw Error("it must end with a port from 1 to 65535");
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.contains(':')) {
    throw Error("an IPv6 address needs brackets, as in [::1]:{}", port);
  }
  Address address{lower_case(host), static_cast<std::uint16_t>(port)};
  if (!host.empty() && address.host != "localhost" && !parse_ip(address.host))
    throw Error("'{}' is not an IP address", host);
  return address;
}

std::vector<ListenAddress> parse_listen_address(std::string_view text, SocketTypes socket_types,
                                                bool has_certificate) {
  using enum Transport;
  const bool allows_datagrams = socket_types == SocketTypes::stream_and_datagram;
  const std::size_t separator = text.find("://");
  if (separator == std::string_view::npos) {
    const Address address = parse_host_and_port(text);
    if (has_certificate) return {{tls, address}};
    if (allows_datagrams) return {{tcp, address}, {udp, address}};
    return {{tcp, address}};
  }
  const std::string scheme = lower_case(text.substr(0, separator));
  const std::string_view rest = text.substr(separator + 3);
  if (scheme == "unix") return {{allows_datagrams ? unix_datagram : unix_stream, parse_socket_path(rest)}};
  if (scheme == "tcp") return {{tcp, parse_host_and_port(rest)}};
  if (scheme == "udp" && allows_datagrams) return {{udp, parse_host_and_port(rest)}};
  if (scheme != "tls")
    throw Error("the scheme must be tcp://, {}tls:// or unix://", allows_datagrams ? "udp://, " : "");
  if (!has_certificate) throw Error("tls:// needs tls_cert_file");
  return {{tls, parse_host_and_port(rest)}};
}

void read_tls_keys(Options& options, ListenerSettings& settings) {
  settings.tls_cert_file = options.text("tls_cert_file", "", "The certificate chain for `tls://` (PEM).");
  settings.tls_key_file = options.text("tls_key_file", "", "Its key. Unset: in `tls_cert_file`.");
  settings.tls_client_ca_file = options.text(
      "tls_client_ca_file", "", "If set, clients of `tls://` need a certificate that these have signed.");
  if (!settings.tls_cert_file.empty())
    check_tls_files(options, settings.tls_cert_file, settings.tls_key_file, "tls_client_ca_file",
                    settings.tls_client_ca_file);
}

}  // namespace

std::string ListenAddress::to_string() const {
  static constexpr std::array schemes{"tcp", "tls", "udp", "unix", "unix"};
  return fmt::format("{}://{}", schemes.at(std::to_underlying(transport)), address.to_string());
}

ListenOptions read_listen_options(Options& options, SocketTypes socket_types) {
  ListenOptions listen;
  options.require("listen");
  const std::vector<std::string> texts = read_address_list(
      options, "listen",
      socket_types == SocketTypes::stream
          ? "Addresses: `PORT` (loopback), `:PORT` (all addresses) or `IP:PORT`, optionally after `tcp://` "
            "or "
            "`tls://`; or `unix://PATH`. With no scheme: TLS if `tls_cert_file` is set, else TCP."
          : "Addresses: `PORT` (loopback), `:PORT` (all addresses) or `IP:PORT`, optionally after `tcp://`, "
            "`udp://` or `tls://`; or `unix://PATH`. With no scheme: TLS if `tls_cert_file` is set, else TCP "
            "and UDP.");
  listen.settings.allow_from =
      read_allow_from(options, "Addresses and ranges such as `10.0.0.0/8` that may send. Unset: all.");
  listen.settings.max_connection_count = options.number(
      "max_conn", 0, 0, 1'000'000'000, "Further connections are closed on accept. 0 is no limit of its own.");
  read_tls_keys(options, listen.settings);

  bool are_all_valid = true;
  for (const std::string& text : texts) {
    try {
      for (ListenAddress& address :
           parse_listen_address(text, socket_types, !listen.settings.tls_cert_file.empty())) {
        if (std::ranges::contains(listen.addresses, address)) throw Error("it is listed twice");
        listen.addresses.push_back(std::move(address));
      }
    } catch (const Error& error) {
      options.error("listen", fmt::format("cannot listen on '{}': {}", text, error.what()));
      are_all_valid = false;
    }
  }
  if (are_all_valid && !std::ranges::contains(listen.addresses, Transport::tls, &ListenAddress::transport)) {
    for (const char* key : {"tls_cert_file", "tls_key_file", "tls_client_ca_file"}) {
      if (options.has(key)) options.error(key, fmt::format("{} needs a tls:// address in listen", key));
    }
  }
  return listen;
}

std::size_t read_size_limit(Options& options, std::string_view key, std::string_view fallback,
                            std::string_view maximum, std::string_view help) {
  const std::uint64_t size = options.size(key, fallback, help);
  if (size < 1024 || size > parse_size(maximum))
    options.error(key, fmt::format("{} must be from 1KiB to {}", key, maximum));
  return size;
}

}  // namespace scribed
