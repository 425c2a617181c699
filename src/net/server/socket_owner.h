#pragma once

// Finds the user behind a TCP connection from this host, through sock_diag(7).
//
// A script that sends a one-way call closes its socket at once, often before the server has accepted the
// connection. The kernel then reports the owner as follows:
//
//   state of the peer's socket                     before Linux 6.17    since
//   open                                           its uid              its uid
//   closed, FIN not yet acknowledged (FIN_WAIT1)   0                    its uid
//   closed, FIN acknowledged                       0                    0
//
// So a uid is trusted only in the cases where it is known to be true, and where the kernel allows it the
// listener keeps a closed peer in FIN_WAIT1 until the lookup is done.

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "net/ip.h"
#include "util/descriptor.h"

namespace scribed {

/// Not thread-safe.
class SocketOwnerLookup {
 public:
  struct Endpoint {
    IpBytes address;
    std::uint16_t port;
  };

  SocketOwnerLookup();

  /// The owner of the socket at `peer` that is connected to `local`; nothing if that is not certain. It does
  /// not block.
  std::optional<uid_t> find_owner(const Endpoint& peer, const Endpoint& local);

 private:
  Descriptor netlink_;
  std::uint32_t sequence_ = 0;
};

/// Makes the connections of `listener` ignore a FIN from this host until resume_fin_processing(), after which
/// its retransmission ends the stream as usual. Does nothing where that would not preserve the peer's uid.
void suspend_fin_processing(int listener);
/// Must be called for every socket that such a listener accepts.
void resume_fin_processing(int socket);

}  // namespace scribed
