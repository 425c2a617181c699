#pragma once

#include <boost/container/small_vector.hpp>

#include "engine/delivery/orphan_store.h"
#include "engine/delivery/queue_table.h"
#include "engine/delivery/store_history.h"

namespace scribed {

using QueueIds = boost::container::small_vector<QueueId, 2>;

/// Binds queues to the routes of a config, by the identity of their stores. A queue that no route continues
/// is an *orphan*: its messages are moved to the queue of its store's successor, or kept. Loop only.
class QueueBinder {
 public:
  struct Bindings {
    /// One queue for each route of each category that has a queue of its own, or a store of its own.
    std::map<std::string, QueueIds> categories;
    /// The queues that go on waiting for a route.
    std::vector<QueueId> unrouted;
  };

  /// Orphans submit to `move_sink`.
  QueueBinder(QueueServices& services, QueueTable& queues, RequestSink& move_sink);

  /// Binds every queue anew. One whose store is unchanged runs on undisturbed.
  Bindings set_routes(std::shared_ptr<const Routes> routes);
  /// One queue for each route of a category that was not in the Bindings.
  QueueIds bind_new_category(const std::string& name);
  void on_progress(const StoreQueue& queue);

  const std::vector<QueueId>& get_orphans() const { return orphans_; }
  /// Whether any messages of `orphan` may go to other queues.
  bool can_move(const StoreQueue& orphan);
  /// Those of `targets`, the queues of `category`, into which `orphan` moves its messages.
  QueueIds select_move_targets(QueueId orphan, std::string_view category, const QueueIds& targets);

  /// Erases the orphans that have been emptied.
  void erase_empty_orphans();
  /// Erases the identities of stores to which no queue refers.
  void erase_unused_identities();

 private:
  /// The queues that continue in a route, by that route and the queue's name. A null route marks orphans.
  using Predecessors = std::multimap<std::pair<const Route*, std::string>, StoreQueue*>;

  void identify_unknown_stores();
  void assign_executors();
  const Route* find_route_to_bind(const QueueDefinition& definition);
  void attach_unrouted_queues(std::vector<StoreQueue*>& unrouted, Predecessors& predecessors);
  void bind_shared_queues(Predecessors& predecessors);
  QueueIds bind_category(const std::string& name, Predecessors& predecessors);
  QueueId bind(const std::string& name, const RouteList& group, std::size_t index,
               Predecessors& predecessors);
  void bind_orphan(StoreQueue& queue);
  Disposition get_disposition(QueueId orphan, std::string_view category);
  void open_new_trees();

  QueueServices& services_;
  QueueTable& queues_;
  RequestSink& move_sink_;
  StoreHistory history_;
  std::shared_ptr<const Routes> routes_;
  std::uint64_t routes_fingerprint_ = 0;
  std::map<const Route*, Executor> executors_;
  std::map<const Route*, QueueId> shared_queues_;
  std::vector<QueueId> orphans_;
  // Orphans whose old trees may write the same files as the new ones, which therefore wait. A shared tree
  // that failed for one category would repeat the messages of the others.
  std::set<QueueId> retiring_orphans_;
};

}  // namespace scribed
