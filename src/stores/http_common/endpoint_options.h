#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "config/options.h"
#include "net/http/http_client.h"

namespace scribed {

/// The HttpClient of one `<store>` block, which all copies of that store share. Thread-safe.
class SharedHttpClient {
 public:
  explicit SharedHttpClient(HttpClientOptions options) : options_(std::move(options)) {}

  HttpClient& get_client(const Clock& clock);

 private:
  HttpClientOptions options_;
  std::once_flag once_;
  std::optional<HttpClient> client_;
};

/// Where and how a store sends its requests.
struct EndpointOptions {
  std::string url{};
  std::string origin{};  // SCHEME://HOST:PORT, the only part of `url` that may be printed
  std::vector<std::string> headers{};
  std::vector<std::string> secrets{};
  std::shared_ptr<SharedHttpClient> client{};

  /// Adds the header, unless the config has one of that name. Returns whether it was added.
  bool add_default_header(std::string_view name, std::string_view value);
  /// Likewise for the `Authorization` header. Reports an error at `key` if there is one already.
  void add_authorization(Options& options, std::string_view key, std::string_view scheme, std::string token);
  /// The start of a response body, on one line and without secrets.
  std::string make_excerpt(std::string_view body) const;
};

/// Validates `url`, the value of `key`, and declares `timeout` and the `tls_*` keys.
EndpointOptions read_connection_options(Options& options, std::string_view key, const std::string& url);

/// Declares `url`, `header.NAME`, `username`, `password`, and the keys of read_connection_options().
EndpointOptions read_endpoint_options(Options& options, std::string_view url_help);

bool has_control_characters(std::string_view text);

}  // namespace scribed
