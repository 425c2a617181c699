#pragma once

#include <functional>
#include <list>
#include <string>

#include "api/input.h"
#include "inputs/common/listen_options.h"
#include "inputs/common/socket_file.h"
#include "net/datagram_listener.h"

namespace scribed {

/// An input that serves the addresses of a `listen` key.
class NetworkInput final : public Input {
 public:
  struct Handlers {
    CodecFactory make_codec;
    /// Called once for each datagram socket.
    std::function<DatagramListener::Handler(const ListenAddress&)> make_datagram_handler{};
    /// Reads the input's other files again. If it throws, it must have changed nothing.
    std::function<void()> reload_files{};
  };

  /// Binds and starts. `type` is the input's. Throws an Error that names it and the address.
  NetworkInput(ListenerHost& host, const InputContext& context, std::string_view type,
               const ListenOptions& options, Handlers handlers);

  void reload() override;

 private:
  void bind(Environment& env, const ListenAddress& address);

  std::string name_;
  ListenerSettings settings_;
  Handlers handlers_;
  std::list<SocketFile> socket_files_;
  std::unique_ptr<Listener> listener_;
  std::list<DatagramListener> datagram_listeners_;
};

}  // namespace scribed
