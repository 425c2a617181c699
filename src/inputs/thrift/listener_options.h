#pragma once

#include "config/options.h"
#include "net/server/listener.h"

namespace scribed {

/// The global keys of the Thrift server, but for `port`.
struct ListenerOptions {
  std::vector<std::string> bind_addresses;  // none: all
  ListenerSettings settings;
  /// Client certificates are required, and nothing says who else may use the plain port.
  bool is_plain_port_local = false;
  std::size_t io_thread_count = 1;
  std::size_t max_frame_size = 0;
  std::uint16_t tls_port = 0;
  std::vector<std::string> tls_bind_addresses;  // none: all
};

ListenerOptions read_listener_options(Options& options);

}  // namespace scribed
