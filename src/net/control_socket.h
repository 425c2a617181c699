#pragma once

// Every scribed also answers admin calls on a Unix socket in the abstract namespace that is named after its
// process id. It works whatever the config says about ports and addresses, which a service manager needs.

#include <sys/socket.h>
#include <sys/types.h>

#include <optional>
#include <string>

namespace scribed {

/// Starts with a NUL byte.
std::string get_control_socket_name(pid_t pid);

/// The process at the other end of a Unix socket.
std::optional<ucred> get_peer_credentials(int socket);

}  // namespace scribed
