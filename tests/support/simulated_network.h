#pragma once

#include <map>
#include <optional>

#include "net/stream.h"
#include "support/simulator.h"

namespace scribed {

/// Connections between the processes of a Simulator. Each write must be one whole request.
class SimulatedNetwork final : public Dialer {
 public:
  /// Sends bytes back. With nothing, it closes the connection.
  using Reply = std::function<void(std::optional<std::string> bytes)>;
  using Server = std::function<void(std::string request, Reply reply)>;

  struct Faults {
    int lost_percent = 0;  // of requests and of replies; half of the losses also close the connection
    Duration max_delay = std::chrono::milliseconds(2);
  };

  explicit SimulatedNetwork(Simulator& simulator) : simulator_(simulator) {}
  ~SimulatedNetwork() override { simulator_.end(this); }

  void listen(const std::string& host, Server server) { hosts_[host].server = std::move(server); }
  /// Closes its connections too.
  void stop_listening(const std::string& host);
  void set_faults(const std::string& host, const Faults& faults) { hosts_[host].faults = faults; }

  std::unique_ptr<Stream> connect(const Destination& destination, std::stop_token stop) override;

 private:
  struct Connection {
    std::string arrived;
    std::size_t reply_count = 0;
    std::map<std::size_t, std::string> early_replies;  // by the index of the request
    bool is_closed = false;
  };
  struct Host {
    Server server;
    Faults faults;
    std::vector<std::weak_ptr<Connection>> connections;
  };
  class ClientEnd;

  void carry(const Host& host, const std::shared_ptr<Connection>& connection, Task arrive);

  Simulator& simulator_;
  std::map<std::string, Host> hosts_;
};

}  // namespace scribed
