#include "net/server/socket.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>

namespace scribed {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

class PlainSocket : public Socket {
 public:
  PlainSocket(EventLoop& loop, Descriptor descriptor)
      : socket_(loop.io().get_executor(), asio::generic::stream_protocol(AF_UNSPEC, 0), descriptor.get()) {
    descriptor.release();
  }

  void start_handshake(std::function<void(const std::string&)> on_done) override {
    asio::post(socket_.get_executor(), [on_done = std::move(on_done)] { on_done(""); });
  }
  void read_some(std::span<char> buffer, Handler on_done) override {
    socket_.async_read_some(asio::buffer(buffer.data(), buffer.size()), adapt_handler(std::move(on_done)));
  }
  void write(std::string_view bytes, Handler on_done) override {
    asio::async_write(socket_, asio::buffer(bytes.data(), bytes.size()), adapt_handler(std::move(on_done)));
  }
  std::size_t get_available_size() override {
    error_code ignored;
    return socket_.available(ignored);
  }
  void shut_down_reading() override { ::shutdown(socket_.native_handle(), SHUT_RD); }
  void shut_down_writing() override { ::shutdown(socket_.native_handle(), SHUT_WR); }
  void close() override {
    error_code ignored;
    ignored = socket_.close(ignored);
  }

 protected:
  asio::basic_stream_socket<asio::generic::stream_protocol, asio::io_context::executor_type> socket_;

 private:
  struct HandlerAdapter {
    Handler on_done;
    void operator()(error_code error, std::size_t byte_count) const { on_done(error ? 0 : byte_count); }
  };
  static HandlerAdapter adapt_handler(Handler on_done) { return {std::move(on_done)}; }
};

/// OpenSSL works on the descriptor itself. Asio's ssl::stream would copy each byte once more, and keep 68 KB
/// of buffers for an idle connection.
class TlsSocket final : public PlainSocket {
 public:
  TlsSocket(EventLoop& loop, Descriptor descriptor, SSL_CTX* context)
      : PlainSocket(loop, std::move(descriptor)), ssl_(SSL_new(context), SSL_free) {
    if (!ssl_ || SSL_set_fd(ssl_.get(), socket_.native_handle()) != 1)
      throw Error("cannot allocate a TLS session");
    socket_.native_non_blocking(true);
    SSL_set_mode(ssl_.get(), SSL_MODE_RELEASE_BUFFERS);
    SSL_clear_mode(ssl_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  }

  void start_handshake(std::function<void(const std::string&)> on_done) override {
    run([this] { return SSL_accept(ssl_.get()); },
        [this, on_done = std::move(on_done)](std::size_t result) {
          on_done(result > 0 ? "" : get_error_text());
        });
  }

  void read_some(std::span<char> buffer, Handler on_done) override {
    if (SSL_is_init_finished(ssl_.get()) == 0)
      return PlainSocket::read_some(buffer, std::move(on_done));  // to discard
    run([this, buffer] { return read_records(buffer); }, std::move(on_done));
  }

  void write(std::string_view bytes, Handler on_done) override {
    run([this, bytes] { return SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size())); },
        std::move(on_done));
  }

  std::size_t get_available_size() override {
    return PlainSocket::get_available_size() + SSL_pending(ssl_.get());
  }

  void shut_down_writing() override {
    if (socket_.is_open()) SSL_shutdown(ssl_.get());
    PlainSocket::shut_down_writing();
  }

 private:
  /// Returns as SSL_read() does, which stops after one record.
  int read_records(std::span<char> buffer) {
    int total = 0;
    const int size = static_cast<int>(std::min<std::size_t>(buffer.size(), 1U << 30U));
    while (total < size) {
      const int count = SSL_read(ssl_.get(), buffer.data() + total, size - total);
      if (count <= 0) return total > 0 ? total : count;
      total += count;
    }
    return total;
  }

  /// Repeats `operation` until it no longer waits for the socket.
  void run(std::function<int()> operation, Handler on_done) {
    int result = 0;
    if (socket_.is_open()) {  // otherwise OpenSSL's descriptor may belong to another connection
      ERR_clear_error();
      result = operation();
      const int status = SSL_get_error(ssl_.get(), result);
      if (status == SSL_ERROR_WANT_READ || status == SSL_ERROR_WANT_WRITE) {
        return socket_.async_wait(
            status == SSL_ERROR_WANT_READ ? asio::socket_base::wait_read : asio::socket_base::wait_write,
            [this, operation = std::move(operation), on_done = std::move(on_done)](error_code) mutable {
              run(std::move(operation), std::move(on_done));
            });
      }
      error_ = ERR_get_error();
    }
    asio::post(socket_.get_executor(),
               [on_done = std::move(on_done), result] { on_done(std::max(result, 0)); });
  }

  std::string get_error_text() const {
    const char* const reason = ERR_reason_error_string(error_);
    return reason ? reason : "the connection was closed";
  }

  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
  unsigned long error_ = 0;
};

}  // namespace

std::unique_ptr<Socket> make_socket(EventLoop& loop, Descriptor descriptor, SSL_CTX* tls_context) {
  if (tls_context) return std::make_unique<TlsSocket>(loop, std::move(descriptor), tls_context);
  return std::make_unique<PlainSocket>(loop, std::move(descriptor));
}

}  // namespace scribed
