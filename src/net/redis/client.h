#pragma once

#include "net/redis/locator.h"

namespace scribed::redis {

/// Runs requests on the node that has their key, follows MOVED and ASK, and loads scripts that are missing,
/// or sends their text where that is disabled.
/// It never sends again what Redis may have run unseen. Safe to call from any thread.
class Client {
 public:
  /// A request that has been sent, so that its sender can do other work while Redis does.
  class IngestRequest {
   public:
    /// `request` must outlive it.
    IngestRequest(Client& client, const Request& request);

    /// The replies, none of which is an error. Throws Refusal or Outage.
    Replies finish(std::size_t expected_bytes = 0);

   private:
    void send_to(const Address& address, bool is_asking);
    Replies receive(std::size_t expected_bytes);
    void send_request();
    bool remedy(std::string_view error);
    bool remedy_script_error(std::string_view error);

    Client& client_;
    const Request& request_;
    std::unique_ptr<Connection> connection_;
    bool is_asking_ = false;
  };

  Client(Dialer& dialer, ServerOptions options, std::stop_token stop)
      : locator_(dialer, std::move(options), std::move(stop)) {}

  Replies run(const Request& request) { return IngestRequest(*this, request).finish(); }

  /// Whether the node of `key` reads a command with `argument`, which it does not above its
  /// `proto-max-bulk-len` or `client-query-buffer-limit`. Changes nothing in Redis. Throws Outage.
  bool accepts_argument(std::string_view key, std::string_view argument);

  /// Makes sure that there is a connection to a node.
  void open(const Address& address) { give_back(borrow(address)); }

  /// Closes the connections to a node that are not in use.
  void forget(const Address& address);

  Locator& locator() { return locator_; }

 private:
  std::unique_ptr<Connection> borrow(const Address& address);
  void give_back(std::unique_ptr<Connection> connection);

  Locator locator_;
  std::mutex mutex_;
  std::multimap<Address, std::unique_ptr<Connection>> idle_;
};

}  // namespace scribed::redis
