#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "fs/file_system.h"
#include "net/address_ranking.h"
#include "runtime/clock.h"
#include "util/circuit_breaker.h"
#include "util/error.h"

namespace scribed {

struct HttpClientOptions {
  Duration timeout{};  // to connect, and for a stalled transfer
  std::string ca_file{};
  std::string certificate_file{};  // for mutual TLS, with `key_file`
  std::string key_file{};
  bool requires_https = false;
  bool uses_kerberos = false;
  bool keeps_cookies = false;
  std::size_t max_response_size = 16 * 1024 * 1024;
};

/// The first `size` bytes of a file, as a request body.
struct HttpFileBody {
  File* file = nullptr;
  std::uint64_t size = 0;
};

/// Basic authentication, or with `aws_scope` ("REGION:SERVICE") an AWS version 4 signature.
struct HttpCredentials {
  std::string user{};
  std::string password{};
  std::string aws_scope{};
};

struct HttpClientRequest {
  const char* method = "GET";
  std::string url{};
  std::span<const std::string> headers{};  // each "Name: value"
  std::variant<std::string_view, HttpFileBody> body{};
  const HttpCredentials* credentials = nullptr;
  /// When a reused connection closes without a response, libcurl sends the request again. This prevents that,
  /// at the cost of a new connection.
  bool is_sent_at_most_once = false;
};

struct HttpClientResponse {
  long status = 0;
  std::string body;
  std::string location;  // of a redirect
  Duration retry_after{};
};

/// There was no complete response, so the request may or may not have been executed.
class HttpTransportError : public Error {
 public:
  using Error::Error;
};

/// Blocking HTTP requests on libcurl, with persistent connections. Certificates and host names are always
/// verified, and proxy variables are ignored. Thread-safe.
///
/// Each HOST:PORT has a circuit breaker, which transport errors open. libcurl tries a host's next address
/// only if it cannot connect, so after a transport error AddressRanking chooses the address.
class HttpClient {
 public:
  HttpClient(const Clock& clock, HttpClientOptions options) : clock_(clock), options_(std::move(options)) {}

  /// Follows no redirect. Throws HttpTransportError, whose text omits the URL's path and query, since those
  /// may hold a token.
  HttpClientResponse send(const HttpClientRequest& request);

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  HttpClientResponse perform(const HttpClientRequest& request);
  Handle take_handle();
  /// Nothing if libcurl is to choose.
  std::optional<Address> choose_address(const Address& server);
  void record_failed_address(const Address& server, const Address& peer);

  const Clock& clock_;
  HttpClientOptions options_;
  std::mutex mutex_;
  std::vector<Handle> idle_handles_;
  std::map<std::string, CircuitBreaker> breakers_;  // by HOST:PORT; entries are never erased
  std::set<Address> failed_servers_;
  AddressRanking ranking_;
};

/// The HOST:PORT of a URL. The path may be unescaped, as in `file_path`, which a URL parser would reject.
std::string_view authority_of(std::string_view url);

/// Percent-encodes all but the unreserved characters of RFC 3986.
std::string encode_url_component(std::string_view text);

bool http_has_kerberos();

}  // namespace scribed
