#pragma once

// What this host knows about addresses without asking the network.

#include <string>
#include <vector>

#include "net/ip.h"

namespace scribed {

std::string get_host_name();

/// Whether `address` is loopback or belongs to one of this host's interfaces.
bool is_local_address(const IpBytes& address);

bool has_ipv6_loopback();

/// The addresses of `host` if it is numeric, `localhost`, in the hosts file, or this host's name; otherwise
/// none. It sends no DNS query.
std::vector<IpBytes> resolve_offline(const std::string& host);

}  // namespace scribed
