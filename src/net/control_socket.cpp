#include "net/control_socket.h"

#include <fmt/core.h>
#include <sys/stat.h>

namespace scribed {

std::string get_control_socket_name(pid_t pid) {
  // Containers that share a network namespace can have equal process ids.
  struct stat pid_namespace{};
  ::stat("/proc/self/ns/pid", &pid_namespace);
  return fmt::format("{}scribed/{}/{}", '\0', pid_namespace.st_ino, pid);
}

std::optional<ucred> get_peer_credentials(int socket) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return std::nullopt;
  return credentials;
}

}  // namespace scribed
