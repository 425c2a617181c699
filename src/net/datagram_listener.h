#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "api/throttled_log.h"
#include "net/address.h"
#include "net/ip.h"
#include "util/arena.h"
#include "util/descriptor.h"

namespace scribed {

struct Datagram {
  std::string_view bytes;
  /// The sender's IP address. Empty for a local one.
  std::string_view host;
};

/// Receives on one UDP or Unix datagram socket, on a thread of its own. It counts what the kernel or
/// `allow_from` drops as `datagrams dropped`.
class DatagramListener {
 public:
  /// Gets all that has arrived, up to a limit. The views are valid during the call. It may block until a stop
  /// is requested.
  using Handler = std::function<void(std::span<const Datagram>, const std::stop_token&)>;

  /// Binds and starts. `address` is as in ListenEndpoint, and `name` starts the log lines. Throws Error.
  DatagramListener(Environment& env, std::string name, const Address& address,
                   std::vector<IpRange> allow_from, Handler handler);

 private:
  void run(const std::stop_token& stop);
  /// Appends to `datagrams_`, and returns whether more may be waiting.
  bool receive();
  void count_kernel_drops();
  void count_drops(std::size_t count, std::string_view cause);

  Environment& env_;
  std::string name_;
  std::vector<IpRange> allow_from_;
  Handler handler_;
  Descriptor socket_;
  Descriptor stop_event_;
  std::size_t max_datagram_size_;
  std::unique_ptr<char[]> receive_buffer_;
  Arena arena_;
  std::vector<Datagram> datagrams_;
  IpBytes last_sender_{};
  std::string last_host_;
  std::uint32_t kernel_drop_count_ = 0;
  ThrottledLog log_{env_};
  std::jthread thread_;
};

}  // namespace scribed
