#include "stores/http_common/endpoint_options.h"

#include <unistd.h>

#include <algorithm>
#include <boost/url/parse.hpp>
#include <cctype>

#include "protocols/format/escaping.h"
#include "util/text.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_excerpt_size = 300;
// A shorter header value or path segment is no token, and replacing it would garble the text.
constexpr std::size_t min_token_size = 8;

bool is_header_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) || std::string_view("!#$%&'*+-.^_`|~").contains(static_cast<char>(c));
  });
}

void add_tokens(std::vector<std::string>& secrets, std::string_view text, std::string_view separators) {
  while (!text.empty()) {
    const std::string_view token = text.substr(0, text.find_first_of(separators));
    if (token.size() >= min_token_size) secrets.emplace_back(token);
    text.remove_prefix(std::min(text.size(), token.size() + 1));
  }
}

std::string read_tls_file(Options& options, std::string_view key, bool is_https, std::string_view help) {
  std::string path = options.text(key, "", help);
  if (path.empty()) return path;
  if (!is_https) {
    options.error(key, fmt::format("{} needs an https:// URL", key));
  } else if (options.is_check() && ::access(path.c_str(), R_OK) != 0) {
    options.warning(key, fmt::format("{}={} is not readable", key, path));
  }
  return path;
}

void read_headers(Options& options, EndpointOptions& endpoint) {
  for (const auto& [name, value] : options.prefixed(
           "header.", "A request header, such as `header.Authorization=\"Bearer TOKEN\"`. Never printed.")) {
    const std::string key = "header." + name;
    const std::string lower_name = lower_case(name);
    if (!is_header_name(name)) {
      options.error(key, fmt::format("{} has no valid HTTP header name", key));
    } else if (lower_name == "content-length" || lower_name == "transfer-encoding" ||
               lower_name == "content-encoding") {
      options.error(key, fmt::format("{} cannot be set: it describes the encoding of the request body", key));
    } else if (value.empty() || has_control_characters(value)) {
      options.error(key, fmt::format("the value of {} is empty or has a control character", key));
    } else if (!endpoint.add_default_header(name, value)) {
      options.error(key, fmt::format("{} is set twice; header names are case-insensitive", key));
    }
    add_tokens(endpoint.secrets, value, " ");
  }
}

}  // namespace

HttpClient& SharedHttpClient::get_client(const Clock& clock) {
  std::call_once(once_, [&] { client_.emplace(clock, options_); });
  return *client_;
}

bool EndpointOptions::add_default_header(std::string_view name, std::string_view value) {
  const std::string prefix = lower_case(name) + ":";
  const auto has_name = [&](const std::string& header) { return lower_case(header).starts_with(prefix); };
  if (std::ranges::any_of(headers, has_name)) return false;
  headers.push_back(fmt::format("{}: {}", name, value));
  return true;
}

void EndpointOptions::add_authorization(Options& options, std::string_view key, std::string_view scheme,
                                        std::string token) {
  if (has_control_characters(token)) {
    options.error(key, fmt::format("the value of {} has a control character", key));
  } else if (!add_default_header("Authorization", fmt::format("{} {}", scheme, token))) {
    options.error(key, fmt::format("{} conflicts with another key that sets the Authorization header", key));
  }
  secrets.push_back(std::move(token));
}

std::string EndpointOptions::make_excerpt(std::string_view body) const {
  std::string text(trim(body.substr(0, 64 * 1024)));
  for (const std::string& secret : secrets) text = replace_all(std::move(text), secret, "[secret]");
  return printable(std::string_view(text).substr(0, max_excerpt_size));
}

EndpointOptions read_connection_options(Options& options, std::string_view key, const std::string& url) {
  EndpointOptions endpoint{url};
  // No diagnostic repeats the URL, which may hold a token.
  const auto parsed = boost::urls::parse_absolute_uri(url);
  if (!parsed || (parsed->scheme() != "http" && parsed->scheme() != "https") ||
      parsed->encoded_host().empty() || (parsed->has_port() && parsed->port_number() == 0)) {
    if (!url.empty())
      options.error(key, fmt::format("{} is not of the form http[s]://HOST[:PORT]/PATH", key));
  } else if (parsed->has_userinfo()) {
    options.error(key, fmt::format("{} must not contain a user name or password; use the store's keys", key));
  } else {
    endpoint.origin = url.substr(0, url.find("://") + 3).append(authority_of(url));
    add_tokens(endpoint.secrets, std::string_view(url).substr(endpoint.origin.size()), "/?&=");
  }

  const bool is_https = url.starts_with("https:");
  const HttpClientOptions client{
      .timeout = options.duration("timeout", "20000", "How long a connection or a request may stall.", 1ms),
      .ca_file = read_tls_file(options, "tls_ca_file", is_https,
                               "The certificate authorities to trust. Unset: the system's."),
      .certificate_file =
          read_tls_file(options, "tls_cert_file", is_https, "The client certificate, for mutual TLS."),
      .key_file = read_tls_file(options, "tls_key_file", is_https, "The private key of `tls_cert_file`."),
      .requires_https = is_https};
  if (client.timeout < 1s || client.timeout > 1h)
    options.error("timeout", "timeout is not from 1s to 1h; a bare number counts milliseconds");
  if (client.certificate_file.empty() != client.key_file.empty())
    options.error("tls_cert_file", "tls_cert_file and tls_key_file must be set together");
  endpoint.client = std::make_shared<SharedHttpClient>(client);
  return endpoint;
}

EndpointOptions read_endpoint_options(Options& options, std::string_view url_help) {
  const std::string url = options.quoted("url", url_help);
  if (url.empty()) options.error("url", "this store needs url");
  EndpointOptions endpoint = read_connection_options(options, "url", url);
  read_headers(options, endpoint);
  const std::string user = options.text("username", "", "The user for basic authentication.");
  const std::string password = options.quoted("password", "The password of `username`. Never printed.");
  if (!password.empty()) endpoint.secrets.push_back(password);
  if (user.contains(':')) {
    options.error("username", "basic authentication allows no colon in username");
  } else if (!user.empty()) {
    const std::string pair = user + ":" + password;
    std::string token;
    append_bounded(token, get_max_escaped_size(pair.size()),
                   [&](char* out) { return put_base64(out, pair); });
    endpoint.add_authorization(options, "username", "Basic", std::move(token));
  } else if (!password.empty()) {
    options.error("password", "password needs username");
  }
  return endpoint;
}

bool has_control_characters(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < 0x20 || c == 0x7f; });
}

}  // namespace scribed
