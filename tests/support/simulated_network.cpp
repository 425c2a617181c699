#include "support/simulated_network.h"

#include "util/error.h"

namespace scribed {

class SimulatedNetwork::ClientEnd final : public Stream {
 public:
  ClientEnd(SimulatedNetwork& network, Host& host) : network_(network), host_(host) {
    host.connections.push_back(connection_);
  }

  // A request still arrives after its sender has given up or died.
  void write(std::string_view bytes) override {
    Reply reply = [&network = network_, &host = host_, to = connection_,
                   index = request_count_++](std::optional<std::string> answer) {
      network.carry(host, to, [to, index, answer = std::move(answer)] {
        to->is_closed |= !answer;
        if (answer) to->early_replies[index] = *answer;
        while (auto next = to->early_replies.extract(to->reply_count)) {
          to->arrived += next.mapped();
          ++to->reply_count;
        }
      });
    };
    network_.carry(
        host_, connection_,
        [&host = host_, from = connection_, request = std::string(bytes), reply = std::move(reply)] {
          if (!from->is_closed) host.server(request, reply);
        });
  }

  std::size_t read_some(std::span<char> into, Duration wait) override {
    Connection& connection = *connection_;
    network_.simulator_.block_until([&] { return !connection.arrived.empty() || connection.is_closed; },
                                    wait);
    const std::size_t size = connection.arrived.copy(into.data(), into.size());
    if (size == 0 && connection.is_closed) throw Error("the connection was closed");
    connection.arrived.erase(0, size);
    return size;
  }

 private:
  SimulatedNetwork& network_;
  Host& host_;
  std::size_t request_count_ = 0;
  std::shared_ptr<Connection> connection_ = std::make_shared<Connection>();
};

void SimulatedNetwork::stop_listening(const std::string& host) {
  hosts_[host].server = nullptr;
  for (const auto& weak : std::exchange(hosts_[host].connections, {})) {
    if (const auto connection = weak.lock()) connection->is_closed = true;
  }
}

std::unique_ptr<Stream> SimulatedNetwork::connect(const Destination& destination, std::stop_token) {
  Host& host = hosts_[destination.address.host];
  if (!host.server) throw Error("connection refused");
  return std::make_unique<ClientEnd>(*this, host);
}

void SimulatedNetwork::carry(const Host& host, const std::shared_ptr<Connection>& connection, Task arrive) {
  Dice& dice = simulator_.dice();
  if (dice.between(1, 100) > host.faults.lost_percent) {
    simulator_.after(dice.spread(host.faults.max_delay), this, std::move(arrive));
  } else if (dice.one_in(2)) {
    connection->is_closed = true;
  }
}

}  // namespace scribed
