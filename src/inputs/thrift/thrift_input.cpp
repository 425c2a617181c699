#include "inputs/thrift/thrift_input.h"

#include "net/control_socket.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

// A client that has only connected learns soon that the server is at its limit.
constexpr ReservePolicy admin_reserve{
    .max_count = 8, .first_request_timeout = 2s, .next_request_timeout = 30s, .identifies_local_users = true};

}  // namespace

ThriftInput::ThriftInput(ListenerHost& host, std::uint16_t port, const ListenerOptions& options)
    : is_plain_port_local_(options.is_plain_port_local),
      listener_(host, "", options.settings, admin_reserve) {
  codec_settings_->max_frame_size = options.max_frame_size;
  const auto bind = [this](const std::vector<std::string>& addresses, std::uint16_t number, bool uses_tls) {
    for (const std::string& address : addresses.empty() ? std::vector<std::string>{""} : addresses)
      listener_.bind({{address, number}, uses_tls});
  };
  bind(options.bind_addresses, port, false);
  if (options.tls_port != 0) bind(options.tls_bind_addresses, options.tls_port, true);
  // Any local user can take an abstract name, so a failure here must not keep the server from starting.
  try {
    listener_.bind(
        {{get_control_socket_name(getpid())}, false, "the control socket is for admin calls only"});
  } catch (const Error& error) {
    host.get_environment().log.warning(
        "cannot listen on the control socket, so scribe_ctrl --pid will fail: {}", error.what());
  }
}

void ThriftInput::start(MetadataFactory metadata, AdminHandler admin_handler,
                        std::shared_ptr<TrafficMeter> meter) {
  codec_settings_->metadata = std::move(metadata);
  codec_settings_->admin_handler = std::move(admin_handler);
  listener_.start(
      [this](const Peer& peer) {
        // A reload can bring this about while the port is still bound to all addresses.
        if (is_plain_port_local_ && !peer.uses_tls && !peer.is_local)
          throw Error("with tls_client_ca_file, the plain port is for loopback only");
        return make_thrift_codec(codec_settings_, peer);
      },
      std::move(meter));
}

void ThriftInput::reconfigure(const ListenerOptions& options) {
  listener_.reconfigure(options.settings);
  is_plain_port_local_ = options.is_plain_port_local;
  codec_settings_->max_frame_size = options.max_frame_size;
}

}  // namespace scribed
