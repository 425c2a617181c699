#include "net/socket_dialer.h"

#include <algorithm>
#include <array>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <exception>
#include <functional>
#include <map>
#include <optional>

#include "net/ip.h"
#include "net/tls_context.h"

namespace scribed {
namespace {

namespace asio = boost::asio;
using Protocol = asio::generic::stream_protocol;
using boost::system::error_code;

constexpr Duration max_probe_timeout = std::chrono::seconds(2);

/// No connection was established.
class ConnectError : public Error {
 public:
  using Error::Error;
};

Protocol::endpoint make_endpoint(const Address& peer) {
  if (peer.port == 0) return asio::local::stream_protocol::endpoint(peer.host);
  return asio::ip::tcp::endpoint(asio::ip::make_address(peer.host), peer.port);
}

/// Runs one asynchronous operation at a time on an io_context of its own, which gives each a time limit.
class SocketStream final : public Stream {
 public:
  /// `peer` is one of the addresses of `destination`. `ranking`, unless null, is told whether it replies.
  SocketStream(const Destination& destination, Address peer, std::shared_ptr<AddressRanking> ranking,
               std::stop_token stop)
      : timeout_(destination.timeout),
        peer_(std::move(peer)),
        ranking_(std::move(ranking)),
        stop_(std::move(stop)),
        on_stop_(stop_, [this] { asio::post(io_, [this] { cancel(); }); }) {
    connect();
    if (destination.tls.enabled) shake_hands(destination);
  }

  // Only the caller knows how long a reply may take, and it shows that it has given up by closing the stream.
  ~SocketStream() override {
    if (ranking_ && exchange_state_ == ExchangeState::failed) ranking_->record_failure(peer_);
  }

  void write(std::string_view bytes) override {
    exchange_state_ = ExchangeState::awaiting_reply;
    while (!bytes.empty()) {
      const auto buffer = asio::buffer(bytes.data(), bytes.size());
      const Result result = run(timeout_, [&](Completion done) {
        tls_ ? tls_->async_write_some(buffer, done) : socket_.async_write_some(buffer, done);
      });
      if (result.error) exchange_state_ = ExchangeState::failed;
      check("cannot send", result.error);
      bytes.remove_prefix(result.bytes);
    }
  }

  std::size_t read_some(std::span<char> into, Duration wait) override {
    const auto buffer = asio::buffer(into.data(), into.size());
    const Result result = run(wait, [&](Completion done) {
      tls_ ? tls_->async_read_some(buffer, done) : socket_.async_read_some(buffer, done);
    });
    if (result.bytes > 0) {
      exchange_state_ = ExchangeState::idle;
      if (ranking_ && !std::exchange(has_replied_, true)) ranking_->record_reply(peer_);
    } else if (exchange_state_ == ExchangeState::awaiting_reply || wait >= timeout_) {
      exchange_state_ = ExchangeState::failed;
    }
    if (result.error != asio::error::timed_out || !result.was_cancelled)
      check("cannot receive", result.error);
    return result.bytes;
  }

 private:
  enum class ExchangeState {
    idle,
    awaiting_reply,  // nothing was received since the last write
    failed,          // and the last operation timed out or failed
  };

  struct Result {
    error_code error;
    std::size_t bytes = 0;
    bool is_done = false;
    bool was_cancelled = false;
  };
  struct Completion {
    Result* result;
    void operator()(error_code error, std::size_t bytes = 0) const { *result = {error, bytes, true}; }
  };

  Result run(Duration limit, const std::function<void(Completion)>& start) {
    if (stop_.stop_requested()) throw Error("stopped");
    Result result;
    io_.restart();
    start({&result});
    io_.run_for(limit);
    // TLS may begin another step after the one that was cancelled.
    for (; !result.is_done; io_.poll()) cancel();
    if (result.error != asio::error::operation_aborted) return result;
    if (stop_.stop_requested()) throw Error("stopped");
    return {asio::error::timed_out, 0, true, true};
  }

  void cancel() {
    error_code ignored;
    ignored = socket_.cancel(ignored);
  }

  static void check(std::string_view what, error_code error) {
    if (error == asio::error::eof || error == asio::ssl::error::stream_truncated) {
      throw ConnectionClosed("{}: the connection was closed", what);
    }
    if (error == asio::error::connection_reset || error == asio::error::broken_pipe) {
      throw ConnectionClosed("{}: {}", what, error.message());
    }
    if (error) throw Error("{}: {}", what, error.message());
  }

  void connect() {
    const Protocol::endpoint endpoint = make_endpoint(peer_);
    const error_code error =
        run(timeout_, [&](Completion done) { socket_.async_connect(endpoint, done); }).error;
    if (error) throw ConnectError("cannot connect: {}", error.message());
    if (peer_.port != 0) socket_.set_option(asio::ip::tcp::no_delay(true));
  }

  void shake_hands(const Destination& destination) {
    const TlsOptions& options = destination.tls;
    const auto context = make_tls_context(options.cert_file, options.key_file, options.ca_file);
    if (options.verify && options.ca_file.empty()) context->set_default_verify_paths();
    context->set_verify_mode(options.verify ? asio::ssl::verify_peer : asio::ssl::verify_none);
    SSL* const ssl = tls_.emplace(socket_, *context).native_handle();  // which keeps the context alive
    SSL_CTX_set_default_passwd_cb(context->native_handle(), nullptr);

    const std::string& name = options.server_name.empty() ? destination.address.host : options.server_name;
    const bool is_named =
        parse_ip(name)
            ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) == 1
            : SSL_set1_host(ssl, name.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, name.c_str()) == 1;
    if (!is_named) throw Error("TLS: '{}' is no server name", name);
    const error_code error = run(timeout_, [&](Completion done) {
                               tls_->async_handshake(asio::ssl::stream_base::client, done);
                             }).error;
    if (const long verdict = SSL_get_verify_result(ssl); error && options.verify && verdict != X509_V_OK) {
      throw Error("TLS: its certificate is refused: {}", X509_verify_cert_error_string(verdict));
    }
    check("TLS handshake failed", error);
  }

  Duration timeout_;
  Address peer_;
  std::shared_ptr<AddressRanking> ranking_;
  ExchangeState exchange_state_ = ExchangeState::idle;
  bool has_replied_ = false;
  asio::io_context io_{1};
  Protocol::socket socket_{io_};
  std::optional<asio::ssl::stream<Protocol::socket&>> tls_;
  std::stop_token stop_;
  std::stop_callback<std::function<void()>> on_stop_;
};

/// Uses a connection of its own, so that the reply need not be parsed. Throws if `peer` cannot be reached.
bool answers_probe(const Destination& destination, const Address& peer, const std::stop_token& stop) {
  SocketStream stream(destination, peer, nullptr, stop);
  try {
    std::array<char, 1024> reply{};
    stream.write(destination.probe);
    return stream.read_some(reply, std::min(destination.timeout, max_probe_timeout)) > 0;
  } catch (const ConnectionClosed&) {
    return false;
  }
}

}  // namespace

std::unique_ptr<Stream> SocketDialer::connect(const Destination& destination, std::stop_token stop) {
  std::vector<Address> peers = resolve_address(destination.address);
  if (peers.size() == 1) return std::make_unique<SocketStream>(destination, peers.front(), nullptr, stop);

  ranking_->sort(peers);
  std::optional<Address> unresponsive_peer;
  // Sorted so that the first is the same on each retry, and a TLS error precedes a refused connection.
  std::map<std::pair<bool, Address>, std::exception_ptr> errors;
  for (const Address& peer : peers) {
    const bool is_only_candidate = peer == peers.back() && !unresponsive_peer;
    try {
      if (destination.probe.empty() || is_only_candidate || ranking_->is_responsive(peer) ||
          answers_probe(destination, peer, stop)) {
        return std::make_unique<SocketStream>(destination, peer, ranking_, stop);
      }
      if (!unresponsive_peer) unresponsive_peer = peer;
    } catch (const Error& error) {
      if (stop.stop_requested()) throw;
      errors[{dynamic_cast<const ConnectError*>(&error) != nullptr, peer}] = std::current_exception();
    }
    ranking_->record_failure(peer);
  }
  if (!unresponsive_peer) std::rethrow_exception(errors.begin()->second);
  return std::make_unique<SocketStream>(destination, *unresponsive_peer, ranking_, stop);
}

}  // namespace scribed
