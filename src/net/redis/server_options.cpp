#include "net/redis/server_options.h"

#include "config/options.h"
#include "util/error.h"

namespace scribed::redis {
namespace {

constexpr std::size_t max_socket_path_size = 107;

void refuse_both(Options& options, const std::string& one, const std::string& other) {
  if (options.has(one) && options.has(other)) {
    options.error(other, fmt::format("{} and {} cannot both be set", one, other));
  }
}

std::vector<Address> parse_addresses(Options& options, std::string_view key,
                                     const std::vector<std::string>& words, std::uint16_t port) {
  std::vector<Address> addresses;
  for (std::string_view word : words) {
    if (word.ends_with(',')) word.remove_suffix(1);
    // A URL may hold a password, so it is not repeated.
    if (word.find_first_of("/@,") != std::string_view::npos) {
      options.error(key, fmt::format("{} takes HOST or HOST:PORT, with spaces between several; no URL", key));
      continue;
    }
    try {
      addresses.push_back(parse_address(word, port));
    } catch (const Error& error) {
      options.error(key, error.what());
    }
  }
  return addresses;
}

Login read_login(Options& options, const std::string& prefix, std::string_view whom) {
  Login login{options.text(prefix + "username", "", fmt::format("The ACL user for {}.", whom)),
              options.quoted(prefix + "password", fmt::format("The password for {}.", whom)),
              options.text(prefix + "password_file", "",
                           "A file that holds it instead. It is read at each connect.")};
  refuse_both(options, prefix + "password", prefix + "password_file");
  return login;
}

}  // namespace

std::string ServerOptions::describe(std::string_view key) const {
  std::string place = master_name.empty() ? "" : master_name + " via ";
  for (const Address& address : addresses) place += address.to_string() + " ";
  if (db != 0) place += fmt::format("db {} ", db);
  return place.append(key);
}

ServerOptions read_server_options(Options& options) {
  ServerOptions server;
  std::vector<std::string> hosts = options.words(
      "host", "The server, as `host[:port]`; or several, such as nodes of a cluster. Unset: 127.0.0.1.");
  const std::uint16_t port = options.port("port", 6379, "The port where `host` has none.");
  const std::string path = options.text("path", "", "A Unix socket, instead of `host`.");
  const std::vector<std::string> sentinels = options.words(
      "sentinels",
      "Sentinels to ask for the master, instead of `host`, as `host[:port]`. The port is 26379.");
  server.master_name = options.text("master_name", "", "The name by which the Sentinels know the master.");
  refuse_both(options, "host", "path");
  refuse_both(options, "host", "sentinels");
  refuse_both(options, "path", "sentinels");
  if (options.has("sentinels") || options.has("master_name")) {
    options.require("sentinels");
    options.require("master_name");
    server.addresses = parse_addresses(options, "sentinels", sentinels, 26379);
  } else if (!path.empty()) {
    if (path.size() > max_socket_path_size) {
      options.error("path", fmt::format("the path of a socket has at most {} bytes", max_socket_path_size));
    }
    server.addresses = {{path, 0}};
  } else {
    if (hosts.empty()) hosts = {"127.0.0.1"};
    server.addresses = parse_addresses(options, "host", hosts, port);
  }
  server.db = options.number("db", 0, 0, 2'000'000'000, "The database. A cluster has only 0.");
  server.login = read_login(options, "", "Redis");
  server.sentinel_login = read_login(options, "sentinel_", "the Sentinels");
  server.timeout = options.duration("timeout", "5", "For connecting, sending and the reply.");
  if (server.timeout == Duration::zero()) options.error("timeout", "timeout must be more than 0");
  server.tls = read_tls_options(options);
  // Ignored, as other unknown keys are, these would send the password in the clear.
  for (const char* key : {"ssl", "ssl_enabled"}) {
    if (options.tolerate(key)) options.error(key, fmt::format("Logstash's {} is called tls here", key));
  }
  return server;
}

}  // namespace scribed::redis
