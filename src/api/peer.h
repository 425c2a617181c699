#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace scribed {

/// The other end of an accepted connection.
struct Peer {
  /// For the log, as in "127.0.0.1:40000".
  std::string name;
  /// Whether it came from a loopback address or through a Unix socket.
  bool is_local = false;
  /// The owner of a local peer's socket, if the kernel could tell.
  std::optional<uid_t> uid{};
  /// The IP address of a remote peer, for MetadataFields. Empty for a local one.
  std::string host{};
  bool uses_tls = false;
  /// Set if the connection is in its listener's reserve, to the reason.
  std::optional<std::string> reserve_reason{};
};

}  // namespace scribed
