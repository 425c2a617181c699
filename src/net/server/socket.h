#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "runtime/event_loop.h"
#include "util/descriptor.h"

struct ssl_ctx_st;

namespace scribed {

/// An accepted stream, plain or TLS, on one event loop. One read and one write may be pending at a time, and
/// no handler is called from within the method that was given it.
class Socket {
 public:
  /// With 0 bytes, the stream has ended or failed.
  using Handler = std::function<void(std::size_t byte_count)>;

  virtual ~Socket() = default;
  /// `on_done` gets the error, or an empty string.
  virtual void start_handshake(std::function<void(const std::string& error)> on_done) = 0;
  virtual void read_some(std::span<char> buffer, Handler on_done) = 0;
  virtual void write(std::string_view bytes, Handler on_done) = 0;
  /// About how many bytes have arrived and were not read yet.
  virtual std::size_t get_available_size() = 0;
  /// Reads then return what has arrived, and 0 instead of waiting.
  virtual void shut_down_reading() = 0;
  virtual void shut_down_writing() = 0;
  virtual void close() = 0;
};

/// With a `tls_context`, it is the server side of a TLS connection. Throws if it cannot be set up.
std::unique_ptr<Socket> make_socket(EventLoop& loop, Descriptor descriptor, ssl_ctx_st* tls_context);

}  // namespace scribed
