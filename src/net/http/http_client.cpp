#include "net/http/http_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <exception>

namespace scribed {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_idle_handles = 8;
constexpr Duration first_probe_delay = 100ms;
constexpr Duration max_probe_delay = 1s;
constexpr curl_off_t max_retry_after_seconds = 300;
constexpr long upload_buffer_size = 256 * 1024;

using StringList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

/// The state of libcurl's callbacks during one request.
struct Transfer {
  std::size_t max_response_size = 0;
  HttpClientResponse response{};
  HttpFileBody upload{};
  std::uint64_t upload_offset = 0;
  std::exception_ptr read_error{};
};

std::size_t append_response(char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  if (transfer.response.body.size() + count > transfer.max_response_size) return 0;
  transfer.response.body.append(bytes, count);
  return count;
}

std::size_t read_upload(char* bytes, std::size_t /*one*/, std::size_t capacity, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  try {
    const std::size_t count = transfer.upload.file->read(
        transfer.upload_offset,
        {bytes, std::min<std::uint64_t>(capacity, transfer.upload.size - transfer.upload_offset)});
    transfer.upload_offset += count;
    return count;
  } catch (const std::exception&) {
    transfer.read_error = std::current_exception();
    return CURL_READFUNC_ABORT;
  }
}

int seek_upload(void* context, curl_off_t offset, int /*origin*/) {
  static_cast<Transfer*>(context)->upload_offset = offset;
  return CURL_SEEKFUNC_OK;
}

void apply_options(CURL* curl, const HttpClientOptions& options) {
  const long seconds = std::chrono::ceil<std::chrono::seconds>(options.timeout).count();
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, options.requires_https ? "https" : "http,https");
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXCONNECTS, 2L);
  // HTTP/2's default flow-control window would limit an upload to 64 KiB for each round trip.
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, upload_buffer_size);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "scribed/" SCRIBED_VERSION);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  // With CURLOPT_COOKIEFILE, libcurl 7.88 leaks on reset.
  if (options.keeps_cookies) curl_easy_setopt(curl, CURLOPT_COOKIELIST, "");
  if (!options.ca_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, options.ca_file.c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  if (!options.certificate_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_SSLCERT, options.certificate_file.c_str());
    curl_easy_setopt(curl, CURLOPT_SSLKEY, options.key_file.c_str());
  }
  if (options.uses_kerberos) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE);
    curl_easy_setopt(curl, CURLOPT_USERPWD, ":");
  }
}

void apply_request(CURL* curl, const HttpClientRequest& request, Transfer& transfer) {
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_response);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  if (const auto* upload = std::get_if<HttpFileBody>(&request.body)) {
    transfer.upload = *upload;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(upload->size));
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_upload);
    curl_easy_setopt(curl, CURLOPT_READDATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, seek_upload);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, &transfer);
  } else if (request.method != std::string_view("GET")) {
    const auto body = std::get<std::string_view>(request.body);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.empty() ? "" : body.data());
  }
  if (const HttpCredentials* credentials = request.credentials) {
    curl_easy_setopt(curl, CURLOPT_USERNAME, credentials->user.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, credentials->password.c_str());
    if (!credentials->aws_scope.empty())
      curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, ("aws:amz:" + credentials->aws_scope).c_str());
  }
  if (request.is_sent_at_most_once) {
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
  }
}

StringList make_header_list(const HttpClientRequest& request) {
  curl_slist* list = nullptr;
  for (const std::string& header : request.headers) list = curl_slist_append(list, header.c_str());
  // "Expect: 100-continue" costs a round trip, which is only worth it before a file. Uploads are also signed,
  // and libcurl 7.88 would sign the empty header that it does not send.
  if (std::holds_alternative<std::string_view>(request.body)) list = curl_slist_append(list, "Expect:");
  return {list, curl_slist_free_all};
}

}  // namespace

HttpClientResponse HttpClient::send(const HttpClientRequest& request) {
  std::unique_lock lock(mutex_);
  CircuitBreaker& breaker =
      breakers_.try_emplace(std::string(authority_of(request.url)), first_probe_delay, max_probe_delay)
          .first->second;
  const auto admission = breaker.admit(clock_.now());
  if (admission == CircuitBreaker::Admission::rejected) throw HttpTransportError("{}", breaker.get_reason());
  lock.unlock();
  try {
    HttpClientResponse response = perform(request);
    lock.lock();
    breaker.record_success(admission);
    return response;
  } catch (const HttpTransportError& error) {
    lock.lock();
    breaker.record_failure(admission, clock_.now(), error.what());
    throw;
  } catch (const std::exception&) {
    lock.lock();
    breaker.record_success(admission);  // a local error must not leave the probe in flight
    throw;
  }
}

HttpClientResponse HttpClient::perform(const HttpClientRequest& request) {
  Handle handle = take_handle();
  CURL* const curl = handle.get();
  const std::string_view authority = authority_of(request.url);
  const Address server = parse_address(authority, request.url.starts_with("https:") ? 443 : 80);
  const std::optional<Address> peer = choose_address(server);
  const StringList connect_to(peer ? curl_slist_append(nullptr, ("::" + peer->to_string()).c_str()) : nullptr,
                              curl_slist_free_all);
  const StringList headers = make_header_list(request);
  Transfer transfer{options_.max_response_size};
  std::array<char, CURL_ERROR_SIZE> reason{};
  apply_options(curl, options_);
  apply_request(curl, request, transfer);
  curl_easy_setopt(curl, CURLOPT_CONNECT_TO, connect_to.get());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    // Other details hold times and byte counts, and would make each retry look like a new fault.
    const bool has_useful_detail = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CONNECT_ERROR;
    const char* connected_ip = nullptr;
    curl_easy_getinfo(curl, CURLINFO_PRIMARY_IP, &connected_ip);
    const Address failed_peer = peer.value_or(Address{connected_ip ? connected_ip : "", server.port});
    handle.reset();
    if (transfer.read_error) std::rethrow_exception(transfer.read_error);
    if (code == CURLE_WRITE_ERROR)
      throw HttpTransportError("{}: the response exceeds {} bytes", authority, options_.max_response_size);
    record_failed_address(server, failed_peer);
    throw HttpTransportError("{}: {}", authority,
                             has_useful_detail ? reason.data() : curl_easy_strerror(code));
  }
  HttpClientResponse response = std::move(transfer.response);
  const char* location = nullptr;
  curl_off_t retry_after = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
  if (location) response.location = location;
  response.retry_after =
      std::chrono::seconds(std::clamp<curl_off_t>(retry_after, 0, max_retry_after_seconds));

  curl_easy_reset(curl);
  const std::scoped_lock lock(mutex_);
  if (idle_handles_.size() < max_idle_handles) idle_handles_.push_back(std::move(handle));
  return response;
}

HttpClient::Handle HttpClient::take_handle() {
  const std::scoped_lock lock(mutex_);
  if (idle_handles_.empty()) idle_handles_.emplace_back(curl_easy_init(), curl_easy_cleanup);
  Handle handle = std::move(idle_handles_.back());
  idle_handles_.pop_back();
  if (!handle) throw Error("cannot start libcurl");
  return handle;
}

std::optional<Address> HttpClient::choose_address(const Address& server) {
  std::unique_lock lock(mutex_);
  if (!failed_servers_.contains(server)) return std::nullopt;
  lock.unlock();
  try {
    if (std::vector<Address> peers = resolve_address(server); peers.size() > 1) {
      ranking_.sort(peers);
      return peers.front();
    }
  } catch (const Error&) {
    return std::nullopt;  // libcurl fails likewise, and reports it
  }
  lock.lock();
  failed_servers_.erase(server);
  return std::nullopt;
}

void HttpClient::record_failed_address(const Address& server, const Address& peer) {
  if (peer.host.empty()) return;  // libcurl has tried every address
  ranking_.record_failure(peer);
  const std::scoped_lock lock(mutex_);
  failed_servers_.insert(server);
}

std::string_view authority_of(std::string_view url) {
  const std::size_t slashes = url.find("://");
  url.remove_prefix(slashes == std::string_view::npos ? 0 : slashes + 3);
  return url.substr(0, url.find_first_of("/?"));
}

std::string encode_url_component(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

bool http_has_kerberos() { return (curl_version_info(CURLVERSION_NOW)->features & CURL_VERSION_SPNEGO) != 0; }

}  // namespace scribed
