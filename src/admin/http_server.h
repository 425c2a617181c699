#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "net/server/listener.h"
#include "protocols/http/http_codec.h"

namespace scribed {

/// Answers GET and HEAD, one request a connection, on a thread of its own. So it takes no time from the
/// sequencer, and answers while the journal is being recovered.
class HttpServer {
 public:
  /// Gets the path without its query.
  using Handler = std::function<HttpReply(std::string_view path)>;

  /// Serves until it is destroyed. Throws an Error if it cannot bind the port.
  HttpServer(Environment& env, const std::string& address, std::uint16_t port, Handler handler);
  ~HttpServer();

 private:
  EventLoop loop_;
  ListenerHost host_;
  Listener listener_;
};

}  // namespace scribed
