#include "net/local_addresses.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>
#include <ranges>
#include <sstream>

#include "util/text.h"

namespace scribed {
namespace {

std::vector<IpBytes> get_interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  std::vector<IpBytes> addresses;
  for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
    if (const auto address = get_ip(entry->ifa_addr)) addresses.push_back(*address);
  }
  return addresses;
}

/// Accepts what the resolver does, such as `127.1` and `fe80::1%eth0`.
std::optional<IpBytes> parse_numeric_host(const std::string& host) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST};
  addrinfo* result = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &result) != 0) return std::nullopt;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(result, freeaddrinfo);
  return get_ip(result->ai_addr);
}

/// getaddrinfo() cannot be limited to the hosts file, and gethostent() omits IPv6.
std::vector<IpBytes> find_in_hosts_file(const std::string& name) {
  std::vector<IpBytes> addresses;
  std::ifstream file(_PATH_HOSTS);
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(lower_case(line.substr(0, line.find('#'))));
    std::string address;
    fields >> address;
    const auto ip = parse_ip(address);
    if (ip && std::ranges::contains(std::views::istream<std::string>(fields), name)) addresses.push_back(*ip);
  }
  return addresses;
}

}  // namespace

std::string get_host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool is_local_address(const IpBytes& address) {
  return is_loopback(address) || std::ranges::contains(get_interface_addresses(), address);
}

bool has_ipv6_loopback() {
  return std::ranges::contains(get_interface_addresses(), get_loopback_address(false));
}

std::vector<IpBytes> resolve_offline(const std::string& host) {
  if (const auto address = parse_numeric_host(host)) return {*address};
  std::string name = lower_case(host);
  if (name.ends_with('.')) name.pop_back();
  if (name == "localhost" || name.ends_with(".localhost"))
    return {get_loopback_address(true), get_loopback_address(false)};
  std::vector<IpBytes> addresses = find_in_hosts_file(name);
  if (addresses.empty() && name == lower_case(get_host_name())) {
    addresses = get_interface_addresses();
    std::erase_if(addresses, is_loopback);
  }
  return addresses;
}

}  // namespace scribed
