#pragma once

#include "engine/delivery/store_queue.h"

namespace scribed {

/// Owns the StoreQueues of a server, by id, and hands them the journal's records. Loop only.
class QueueTable {
 public:
  /// Restores the queues of earlier runs, unbound.
  explicit QueueTable(QueueServices& services);

  StoreQueue& create(QueueDefinition definition);
  /// The queue must be at rest.
  void erase(QueueId id);

  StoreQueue& get(QueueId id) { return *queues_[id]; }
  template <class Visit>
  void for_each(const Visit& visit) const {
    // By index, since `visit` may erase its queue.
    for (std::size_t id = 0; id < queues_.size(); ++id) {
      if (queues_[id]) visit(*queues_[id]);
    }
  }

  /// Hands the runs of a stored record to their queues.
  void distribute(const JournalRecord& record);

  /// Creates a queue for each run of `record` that has none, since its definition may have been in a damaged
  /// record. Nothing is known of its store, so it is kept until a store claims it.
  void create_undefined_queues(const JournalRecord& record);

  /// Whether every queue is quiescent. Asking often is cheap: the search goes on from the last busy queue.
  bool is_quiescent();

 private:
  void insert(QueueId id, QueueDefinition definition, StoreQueue::Origin origin);

  QueueServices& services_;
  std::vector<std::unique_ptr<StoreQueue>> queues_;
  std::vector<QueueId> free_ids_;
  std::size_t last_busy_ = 0;
  std::vector<std::pair<StoreQueue*, Run>> decoded_;
  std::vector<StoreQueue*> due_;
};

}  // namespace scribed
