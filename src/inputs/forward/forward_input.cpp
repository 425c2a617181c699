#include "inputs/forward/forward_input.h"

#include "inputs/common/network_input.h"
#include "inputs/common/request_budget.h"
#include "inputs/forward/forward_codec.h"

namespace scribed {
namespace {

InputFactory configure_forward_input(ListenerHost& host, Options& options) {
  const ListenOptions listen = read_listen_options(options, SocketTypes::stream);
  const EntrySettings entries = read_entry_settings(options, "forward", "the tag");
  const std::string message_field = read_message_field(options);
  const std::size_t max_request_size = read_max_request_size(options);
  const std::string shared_key =
      options.quoted("shared_key", "If set, clients must prove that they have this key.");
  if (options.has("shared_key") && shared_key.empty()) options.error("shared_key", "shared_key is empty");
  return [=, &host](const InputContext& context) {
    const auto settings = std::make_shared<forward::Settings>(context.env, entries, message_field,
                                                              max_request_size, shared_key);
    settings->entries.metadata = context.metadata;
    return std::make_unique<NetworkInput>(
        host, context, "forward", listen,
        NetworkInput::Handlers{[settings](const Peer&) { return forward::make_codec(settings); }});
  };
}

}  // namespace

InputType make_forward_input_type(ListenerHost& host) {
  return {"forward",
          "Receives Fluent's Forward protocol, as from Fluentd, Fluent Bit and Docker's log driver.",
          [&host](Options& options, const Routes&) { return configure_forward_input(host, options); }};
}

}  // namespace scribed
