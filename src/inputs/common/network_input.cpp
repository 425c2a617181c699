#include "inputs/common/network_input.h"

#include "net/local_addresses.h"

namespace scribed {
namespace {

std::vector<Address> expand_localhost(const ListenAddress& listen) {
  if (listen.is_unix() || listen.address.host != "localhost") return {listen.address};
  std::vector<Address> addresses{{"127.0.0.1", listen.address.port}};
  if (has_ipv6_loopback()) addresses.push_back({"::1", listen.address.port});
  return addresses;
}

}  // namespace

NetworkInput::NetworkInput(ListenerHost& host, const InputContext& context, std::string_view type,
                           const ListenOptions& options, Handlers handlers)
    : name_(fmt::format("{} input", type)), settings_(options.settings), handlers_(std::move(handlers)) {
  Environment& env = context.env;
  std::string address_list;
  try {
    if (handlers_.reload_files) handlers_.reload_files();
    listener_ = std::make_unique<Listener>(host, name_, settings_);
    for (const ListenAddress& address : options.addresses) {
      bind(env, address);
      address_list += " " + address.to_string();
    }
  } catch (const Error& error) {
    throw Error("{}: {}", name_, error.what());
  }
  listener_->start(handlers_.make_codec, context.meter);
  env.log.info("{}: receiving on{}", name_, address_list);
}

void NetworkInput::bind(Environment& env, const ListenAddress& address) {
  if (address.is_unix()) socket_files_.emplace_back(address.address.host);
  for (const Address& numeric : expand_localhost(address)) {
    if (address.is_datagram()) {
      datagram_listeners_.emplace_back(env, name_, numeric, settings_.allow_from,
                                       handlers_.make_datagram_handler(address));
    } else {
      listener_->bind({numeric, address.transport == Transport::tls});
    }
  }
  if (address.is_unix()) socket_files_.back().publish();
}

void NetworkInput::reload() {
  try {
    if (handlers_.reload_files) handlers_.reload_files();
    listener_->reconfigure(settings_);
  } catch (const Error& error) {
    throw Error("{}: {}", name_, error.what());
  }
}

}  // namespace scribed
