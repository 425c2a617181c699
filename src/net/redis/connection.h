#pragma once

#include <array>

#include "net/redis/server_options.h"
#include "protocols/redis/reply.h"
#include "protocols/redis/request.h"
#include "util/error.h"

namespace scribed::redis {

/// Redis answered with an error. It is reachable, and the connection is sound.
class Refusal : public Error {
 public:
  Refusal(const Address& address, std::string_view key, std::string_view reply)
      : Error("{}, key {}: {}", address.to_string(), key, reply), code(reply.substr(0, reply.find(' '))) {}

  std::string code;  // such as "NOGROUP"
};

/// A node cannot be used, and what became of the last request is unknown.
class Outage : public Error {
 public:
  Outage(const Address& at, std::string_view reason) : Error("{}: {}", at.to_string(), reason), address(at) {}

  Address address;
};

/// The Outage of a connection that the peer has closed or reset.
class Disconnection : public Outage {
 public:
  using Outage::Outage;
};

/// How scripts are called on a connection.
enum class ScriptMode {
  by_digest,  // EVALSHA
  by_text,    // EVAL, where EVALSHA or SCRIPT LOAD is disabled
};

/// One logged-in connection, used by one thread at a time. Failure is an Outage, after which it is useless.
class Connection {
 public:
  Connection(Dialer& dialer, const Destination& destination, const Login& login, std::stop_token stop);

  void send(std::string_view wire);
  void send(const Command& command);

  /// Adds a reply, which may be an error, to `replies`. Returns false if none begins within `wait`.
  bool try_receive(Replies& replies, Duration wait);
  /// As try_receive(), but silence for the timeout and `grace` is a failure.
  void receive(Replies& replies, Duration grace = {});

  /// The one reply to `command`, which may be an error.
  Replies ask(const Command& command);
  /// As ask(), but an error is a failure.
  Replies require(const Command& command);

  /// Whether the peer has closed it, or sent something unasked.
  bool is_stale();

  ScriptMode get_script_mode() const { return script_mode_; }
  void set_script_mode(ScriptMode mode) { script_mode_ = mode; }

  const Address& address() const { return destination_.address; }
  [[noreturn]] void fail_as_unresponsive() const;

 private:
  bool feed_parser(Duration wait);

  Destination destination_;
  std::unique_ptr<Stream> stream_;
  ScriptMode script_mode_ = ScriptMode::by_digest;
  ReplyParser parser_;
  std::array<char, 128 * 1024> buffer_;
  std::string_view unfed_;
};

}  // namespace scribed::redis
