#include "inputs/syslog/syslog_input.h"

#include "inputs/common/network_input.h"
#include "inputs/syslog/syslog_codec.h"

namespace scribed {
namespace {

InputFactory configure_syslog_input(ListenerHost& host, Options& options) {
  const ListenOptions listen = read_listen_options(options, SocketTypes::stream_and_datagram);
  const EntrySettings entries = read_entry_settings(options, "syslog", "`syslog`");
  const bool strips_header = options.flag(
      "strip_header", false, "The message is only the record's text, instead of the record as received.");
  const std::size_t max_message_size =
      read_size_limit(options, "max_message_size", "256KiB", "16MiB",
                      "A longer record on TCP or TLS is split, and counted as `lines split`.");
  return [=, &host](const InputContext& context) {
    const auto settings =
        std::make_shared<syslog::Settings>(context.env, entries, strips_header, max_message_size);
    settings->entries.metadata = context.metadata;
    return std::make_unique<NetworkInput>(
        host, context, "syslog", listen,
        NetworkInput::Handlers{.make_codec = [settings](const Peer&) { return syslog::make_codec(settings); },
                               .make_datagram_handler =
                                   [settings, &inlet = context.inlet](const ListenAddress& address) {
                                     return syslog::make_datagram_handler(
                                         settings, inlet,
                                         address.is_unix() ? syslog::Overflow::wait : syslog::Overflow::drop);
                                   }});
  };
}

}  // namespace

InputType make_syslog_input_type(ListenerHost& host) {
  return {"syslog", "Receives syslog (RFC 5424 and RFC 3164) over TCP, UDP, TLS or a Unix socket.",
          [&host](Options& options, const Routes&) { return configure_syslog_input(host, options); }};
}

}  // namespace scribed
