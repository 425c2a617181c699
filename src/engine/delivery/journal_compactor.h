#pragma once

#include "engine/delivery/queue_table.h"

namespace scribed {

/// Keeps the journal and the memory from filling: it releases segments, asks the queues that pin old ones for
/// a checkpoint, and compacts those that are stuck, by copying their messages from the journal into their
/// overflow files. That does not involve a queue's worker, which may be blocked. Loop only.
class JournalCompactor {
 public:
  /// `on_compacted` is called when a round of compaction has ended.
  JournalCompactor(Environment& env, Journal& journal, QueueTable& queues, const std::uint64_t& max_memory,
                   Task on_compacted);

  /// Has a look within `delay`.
  void review_in(Duration delay);

  /// The oldest number for which anyone needs the journal.
  SequenceNumber needed() const;

 private:
  struct CopyJob {
    StoreQueue* queue;
    SequenceNumber from;
    SequenceNumber until;
    bool is_done = false;
    Spool::Cursor end{};
  };

  void review();
  /// Messages below the result have more than `bytes` of journal after them.
  SequenceNumber older_than(std::uint64_t bytes) const;
  void compact(const std::vector<StoreQueue*>& queues);
  /// On a worker. Returns the first error; every job fails if `first_error` is set already.
  std::string copy(const std::vector<Segment>& segments, std::vector<CopyJob>& jobs,
                   std::string first_error) const;
  void on_copied(const std::vector<CopyJob>& jobs, const std::string& error);

  Environment& env_;
  Journal& journal_;
  QueueTable& queues_;
  const std::uint64_t& max_memory_;
  Task on_compacted_;
  Timer timer_;
  HealthCondition condition_;
  SequenceNumber compaction_pin_ = QueueLog::nothing_pinned;
  TimePoint next_compaction_time_{};
  std::uint64_t busy_files_ = 0;  // of the queues that pinned the journal at the last review
  SequenceNumber last_end_ = 0;
  TimePoint last_growth_{};
};

}  // namespace scribed
