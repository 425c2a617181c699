#include "net/redis/locator.h"

#include <algorithm>

#include "config/values.h"
#include "protocols/redis/key_slot.h"

namespace scribed::redis {
namespace {

using namespace std::chrono_literals;

// There are other Sentinels to ask, so none is given long.
constexpr Duration sentinel_timeout = 1s;

void add_new(std::vector<Address>& addresses, const std::vector<Address>& more) {
  for (const Address& address : more) {
    if (!std::ranges::contains(addresses, address)) addresses.push_back(address);
  }
}

}  // namespace

Address node_address(std::string_view host, std::int64_t port, const Address& informant) {
  if (port < 1 || port > 65535) throw Outage(informant, fmt::format("it names a node at port {}", port));
  return {host.empty() ? informant.host : std::string(host), static_cast<std::uint16_t>(port)};
}

std::int64_t to_number(std::string_view text) {
  if (const auto number = parse_number(text)) return *number;
  throw Error("Redis sent '{}' for a number", text);
}

Locator::Locator(Dialer& dialer, ServerOptions options, std::stop_token stop)
    : dialer_(dialer),
      options_(std::move(options)),
      stop_(std::move(stop)),
      informants_(options_.addresses) {}

void Locator::locate() {
  std::unique_lock lock(mutex_);
  const std::vector<Address> informants = informants_;
  lock.unlock();
  std::string error_text;
  for (const Address& informant : informants) {
    try {
      Layout layout = options_.master_name.empty() ? ask_node(informant) : ask_sentinel(informant);
      lock.lock();
      informants_ = {informant};
      add_new(informants_, options_.addresses);
      add_new(informants_, layout.nodes);
      layout_ = std::move(layout);
      moved_.clear();
      return;
    } catch (const Error& error) {
      if (error_text.empty()) error_text = error.what();
    }
  }
  throw Error("{}{}", error_text, informants.size() > 1 ? ", and the other addresses are no better" : "");
}

Locator::Layout Locator::ask_sentinel(const Address& sentinel) const {
  const auto connection = std::make_unique<Connection>(
      dialer_, Destination{sentinel, options_.tls, std::min(options_.timeout, sentinel_timeout)},
      options_.sentinel_login, stop_);
  const Replies replies = connection->require({"SENTINEL", "get-master-addr-by-name", options_.master_name});
  if (replies[0].is_nil()) {
    throw Outage(sentinel, fmt::format("the Sentinel knows no master named {}", options_.master_name));
  }
  return {node_address(replies[0][0].text(), to_number(replies[0][1].text()), sentinel)};
}

Locator::Layout Locator::ask_node(const Address& node) const {
  Layout layout{node};
  const Replies replies = connect(node)->ask({"CLUSTER", "SLOTS"});
  // It is no cluster, or we may not ask. Then redirections show the way.
  if (!replies[0].is_array()) return layout;
  for (const Value range : replies[0]) {
    for (std::size_t i = 2; i < range.size(); ++i) {
      const Value host = range[i][0];
      const Address address = node_address(host.is_nil() ? "" : host.text(), range[i][1].integer(), node);
      if (i == 2) layout.ranges[range[1].integer()] = {range[0].integer(), address};
      add_new(layout.nodes, {address});
    }
  }
  return layout;
}

Address Locator::address_of(std::string_view key) const {
  const std::uint16_t slot = slot_of(key);
  const std::scoped_lock lock(mutex_);
  if (const auto moved = moved_.find(slot); moved != moved_.end()) return moved->second;
  const auto range = layout_.ranges.lower_bound(slot);
  return range != layout_.ranges.end() && range->second.first <= slot ? range->second.master : layout_.home;
}

void Locator::note_moved(std::uint16_t slot, const Address& address) {
  const std::scoped_lock lock(mutex_);
  moved_[slot] = address;
  add_new(informants_, {address});
}

std::unique_ptr<Connection> Locator::connect(const Address& address) const {
  auto connection = std::make_unique<Connection>(
      dialer_, Destination{address, options_.tls, options_.timeout}, options_.login, stop_);
  if (options_.db != 0) connection->require({"SELECT", std::to_string(options_.db)});
  if (!options_.master_name.empty()) {
    if (connection->require({"ROLE"})[0][0].text() != "master") throw Outage(address, "it is not the master");
    return connection;
  }
  const Replies replies = connection->ask({"PING"});
  if (const auto error = replies[0].error(); error && !error->starts_with("NOPERM")) {
    throw Outage(address, *error);
  }
  return connection;
}

}  // namespace scribed::redis
