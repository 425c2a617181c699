#include "net/server/connection_reserve.h"

#include <algorithm>
#include <utility>

namespace scribed {

void ConnectionReserve::add(const std::shared_ptr<Connection>& connection, std::size_t max_count) {
  std::vector<std::shared_ptr<Connection>> open_connections;
  for (const std::weak_ptr<Connection>& weak : connections_) {
    if (auto other = weak.lock(); other && !other->is_closed()) open_connections.push_back(std::move(other));
  }
  connections_.assign(open_connections.begin(), open_connections.end());
  connections_.push_back(connection);
  if (open_connections.size() < max_count) return;

  // Among one user's connections, the oldest that has made no request goes first.
  const auto get_eviction_rank = [&](const std::shared_ptr<Connection>& candidate) {
    const auto has_same_user = [&](const auto& other) {
      return other->get_peer().uid == candidate->get_peer().uid;
    };
    return std::pair(std::ranges::count_if(open_connections, has_same_user),
                     !candidate->has_received_request());
  };
  (*std::ranges::max_element(open_connections, {}, get_eviction_rank))->evict();
}

}  // namespace scribed
