#pragma once

#include "api/store_config.h"
#include "net/stream.h"
#include "stores/dead_letter/dead_letter_queue.h"

namespace scribed {

struct NetworkOptions {
  /// From `remote_host` or `service_list`. With an updater, they serve until it has answered.
  std::vector<Address> addresses;
  TlsOptions tls;
  Duration timeout{};
  bool ignore_network_error = false;

  std::optional<Address> updater;
  Duration updater_ttl{};
  std::optional<int> bucket_id;
  DeadLetterOptions dead_letters;
};

NetworkOptions read_network_options(StoreConfig& config);

}  // namespace scribed
