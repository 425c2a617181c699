#pragma once

#include "api/input.h"
#include "inputs/thrift/listener_options.h"
#include "inputs/thrift/thrift_codec.h"

namespace scribed {

/// Serves `port`, `tls_port` and the control socket. It has global keys instead of an <input> block, and
/// starts in two steps, so that a busy port is found before the journal is touched.
class ThriftInput final : public Input {
 public:
  /// Binds the ports. Throws Error.
  ThriftInput(ListenerHost& host, std::uint16_t port, const ListenerOptions& options);

  void start(MetadataFactory metadata, AdminHandler admin_handler, std::shared_ptr<TrafficMeter> meter);

  /// Takes all but the addresses and ports, and reads the certificates again. If it throws, nothing has
  /// changed.
  void reconfigure(const ListenerOptions& options);

  Listener& get_listener() { return listener_; }

 private:
  std::shared_ptr<ThriftCodecSettings> codec_settings_ = std::make_shared<ThriftCodecSettings>();
  std::atomic<bool> is_plain_port_local_;
  Listener listener_;
};

}  // namespace scribed
