#pragma once

#include <sys/types.h>

#include <string>
#include <variant>

#include "net/address.h"

namespace scribed {

/// A server's Thrift port, or the process id that names its control socket.
using ServerLocator = std::variant<Address, pid_t>;

inline std::string describe_server(const ServerLocator& server) {
  const auto* address = std::get_if<Address>(&server);
  return address ? address->to_string() : "process " + std::to_string(std::get<pid_t>(server));
}

}  // namespace scribed
