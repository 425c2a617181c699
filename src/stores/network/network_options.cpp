#include "stores/network/network_options.h"

#include "util/error.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

std::vector<Address> read_addresses(StoreConfig& config) {
  const std::string host =
      config.text("remote_host", "", "The server to send to. Its name is resolved at each connect.");
  const std::uint16_t port = config.port("remote_port", 1463, "Its port.");
  const std::vector<std::string> list = config.words(
      "service_list",
      "Several `host[:port]`, of which a working one is picked at random, and again after a failure.");
  const std::uint16_t list_port =
      config.port("list_default_port", 1463, "The port where `service_list` has none.");
  config.note_forgotten_by_scribe("service_list");

  const char* const key = list.empty() ? "remote_host" : "service_list";
  std::vector<Address> addresses;
  try {
    for (const std::string& word : list) addresses.push_back(parse_address(word, list_port));
    if (list.empty() && !host.empty()) addresses.push_back(parse_address(host, port));
  } catch (const Error& error) {
    config.error(key, error.what());
  }
  for (const Address& address : addresses) config.add_upstream(key, address.host, address.port);
  return addresses;
}

void read_updater(StoreConfig& config, NetworkOptions& network) {
  const bool is_dynamic =
      config.choice("dynamic_config_type", {"none", "thrift_bucket"},
                    "With `thrift_bucket`, ask a BucketStoreMapping service for the address.") != "none";
  const Address updater{config.text("bucket_updater_host", "", "That service."),
                        config.port("bucket_updater_port", 0, "Its port.")};
  network.updater_ttl =
      config.duration("bucket_updater_ttl", "60", "How long its answer is used before asking again.");
  const auto id =
      config.number("bucket_id", -1, 0, 2'000'000'000, "The key in its answer. A bucket store sets this.");
  if (id >= 0) network.bucket_id = static_cast<int>(id);
  if (!is_dynamic) return;
  config.note_forgotten_by_scribe("dynamic_config_type");
  if (!config.has("bucket_updater_service")) {
    config.require("bucket_updater_host");
    config.require("bucket_updater_port");
  }
  if (!network.bucket_id && !config.is_inside("bucket")) {
    config.error("dynamic_config_type", "dynamic_config_type needs a bucket store around it, or bucket_id");
  }
  network.updater = updater;
}

}  // namespace

NetworkOptions read_network_options(StoreConfig& config) {
  NetworkOptions network{read_addresses(config)};
  network.timeout = config.duration("timeout", "5000", "For connecting, sending and the reply.", 1ms);
  if (network.timeout == Duration::zero()) {
    config.warning("timeout", "timeout=0 would wait for ever for an unresponsive server; 5000 is used");
    network.timeout = 5s;
  }
  config.flag("use_conn_pool", false,
              "Has no effect: stores that send to the same server always share connections.");
  network.ignore_network_error = config.flag(
      "ignore_network_error", false, "Do not show WARNING while the server is down.", ScribeReads::only_yes);
  if (network.ignore_network_error) config.note_forgotten_by_scribe("ignore_network_error");
  read_updater(config, network);
  network.tls = read_tls_options(config);
  network.dead_letters = read_dead_letter_options(config);

  bool names_a_service = false;
  for (const char* key : {"smc_service", "bucket_updater_service", "service_options", "service_cache_timeout",
                          "bucket_updater_service_options"}) {
    if (!config.tolerate(key)) continue;
    config.error(key, fmt::format("{} never worked outside Facebook; use remote_host, service_list or "
                                  "bucket_updater_host",
                                  key));
    names_a_service = true;
  }
  if (!config.has("remote_host") && !config.has("service_list") && !network.updater && !names_a_service) {
    config.error({}, "type=network needs remote_host, service_list or dynamic_config_type");
  } else if (network.addresses.empty() && !network.updater && !names_a_service) {
    config.error(config.has("service_list") ? "service_list" : "remote_host",
                 "there is no address to send to");
  }
  return network;
}

}  // namespace scribed
