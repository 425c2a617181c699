#pragma once

#include <sys/types.h>

#include <mutex>
#include <optional>
#include <string>

#include "api/peer.h"
#include "config/options.h"

namespace scribed {

struct AccessOptions {
  std::optional<gid_t> admin_group;
};

AccessOptions read_access_options(Options& options);

/// Decides who may read messages and control the server: root, the server's user and the members of
/// `admin_group`, on this host. Thread-safe. It reads the user database, which can block.
class AccessPolicy {
 public:
  void configure(const AccessOptions& options);

  /// Why `peer` is no administrator, as the end of a sentence that starts with a method's name; nothing if it
  /// is one.
  std::optional<std::string> find_denial_reason(const Peer& peer) const;

 private:
  mutable std::mutex mutex_;
  AccessOptions options_;
};

/// Such as "uid 33 (www-data) at 127.0.0.1:40000". It reads the user database.
std::string describe_caller(const Peer& peer);

}  // namespace scribed
