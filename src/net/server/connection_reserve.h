#pragma once

#include <memory>
#include <vector>

#include "net/server/connection.h"

namespace scribed {

/// A few connections beyond the connection limit, so that admin clients get in when others have used it up. A
/// new one is never refused: it displaces one of the user who has the most, so that no user can lock another
/// out. All are on the accepting thread.
class ConnectionReserve {
 public:
  void add(const std::shared_ptr<Connection>& connection, std::size_t max_count);

 private:
  std::vector<std::weak_ptr<Connection>> connections_;  // oldest first
};

}  // namespace scribed
