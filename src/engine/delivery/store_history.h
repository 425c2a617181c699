#pragma once

#include <set>

#include "api/routes.h"
#include "engine/delivery/queue_definition.h"
#include "engine/delivery/store_identity.h"
#include "storage/journal.h"

namespace scribed {

/// Keeps, in the journal's state table, the identities of the stores for which queues accepted messages. A
/// store is kept with its *group*, the top-level stores that received the same messages, because a store that
/// already stood beside it is never its replacement. Loop only.
class StoreHistory {
 public:
  explicit StoreHistory(Journal& journal) : journal_(journal) {}

  /// Later calls pass lists of these routes.
  void set_routes(std::shared_ptr<const Routes> routes);

  /// These store a group unless it is stored already, and return its key.
  std::uint64_t add_group(const RouteList& routes);
  std::uint64_t add_group(std::vector<StoreIdentity> identities);

  /// False if damage to the journal has cost the group.
  bool contains(const StoreReference& store);
  const StoreIdentity& get_identity(const StoreReference& store);

  /// The index in `routes` of the store that continues `store`. Models are compared as their copies for
  /// `category`, unless that is empty.
  std::optional<std::size_t> find_successor(const StoreReference& store, const RouteList& routes,
                                            std::string_view category);

  void erase_groups_except(const std::set<std::uint64_t>& keys);

 private:
  using Group = std::vector<StoreIdentity>;

  const Group& get_group(std::uint64_t key);

  Journal& journal_;
  std::shared_ptr<const Routes> routes_;
  std::map<RouteList, std::uint64_t> keys_;
  std::map<std::uint64_t, Group> groups_;
  // The queues of one category ask the same question one after another.
  std::tuple<std::uint64_t, std::uint64_t, std::string> last_query_;
  std::vector<std::optional<std::size_t>> last_result_;
};

}  // namespace scribed
