#pragma once

#include <string>
#include <string_view>

namespace scribed::forward {

/// The server's side of the `shared_key` handshake: HELO, PING, PONG.
class Handshake {
 public:
  struct Outcome {
    bool is_authenticated;
    std::string pong;
  };

  /// Draws a random nonce.
  Handshake();

  std::string encode_helo() const;
  /// `ping` is one complete value. Throws Error if it is no PING.
  Outcome answer_ping(std::string_view ping, std::string_view shared_key) const;

 private:
  std::string nonce_;
};

}  // namespace scribed::forward
