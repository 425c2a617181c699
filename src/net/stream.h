#pragma once

// Outgoing connections, as plain blocking calls for workers and inputs. Failure is an Error.

#include <memory>
#include <span>
#include <stop_token>

#include "net/address.h"
#include "runtime/clock.h"
#include "util/error.h"

namespace scribed {

class Options;

struct TlsOptions {
  bool enabled = false;
  bool verify = true;
  std::string ca_file;  // empty: the system's
  std::string cert_file;
  std::string key_file;
  std::string server_name;  // empty: the host
  auto operator<=>(const TlsOptions&) const = default;
};

/// The `tls` keys of anything that connects.
TlsOptions read_tls_options(Options& options);

struct Destination {
  Address address;
  TlsOptions tls{};
  /// For connecting, and for each step of progress in writing and reading.
  Duration timeout = std::chrono::seconds(5);
  /// A request without effect that any live server answers. If the host has several addresses, the dialer
  /// uses it to skip those that accept a connection and never reply.
  std::string probe{};
  auto operator<=>(const Destination&) const = default;
};

/// The peer has closed or reset the connection.
class ConnectionClosed : public Error {
 public:
  using Error::Error;
};

/// Used by one thread at a time. Errors do not name the address; the caller does.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual void write(std::string_view bytes) = 0;

  /// Returns 0 if nothing arrives within `wait`, and the stream stays usable. Throws when the peer has
  /// closed.
  virtual std::size_t read_some(std::span<char> into, Duration wait) = 0;
};

/// Safe to call from any thread.
class Dialer {
 public:
  virtual ~Dialer() = default;

  /// Resolves the name afresh. Once `stop` is requested, this and every call on the stream throw at once.
  virtual std::unique_ptr<Stream> connect(const Destination& destination, std::stop_token stop) = 0;
};

}  // namespace scribed
