#pragma once

// Invariant: each message of a queue that is not yet durable in its stores is in the overflow file if it is
// below the overflow's end, and otherwise in the journal at or above get_pin(). Memory is only a cache of the
// newest ones. A message that is neither cached nor in the overflow file is read after the next compaction.

#include <mutex>

#include "engine/delivery/delivery_state.h"
#include "engine/delivery/slice_cache.h"
#include "storage/spool.h"

namespace scribed {

/// The undelivered messages of one queue, wherever their bytes are. Loop only, but for the methods that say
/// that they are the worker's, of which one runs at a time.
class QueueLog {
 public:
  static constexpr SequenceNumber nothing_pinned = ~SequenceNumber{0};

  enum class Compaction : std::uint8_t { idle, requested, running };

  /// Messages below `first` are durable already.
  QueueLog(Environment& env, const std::string& overflow_directory, const std::string& name,
           SequenceNumber first);

  /// Finds the overflow files of earlier runs, in which the messages below `journal_begin` count. Returns
  /// their weight.
  std::uint64_t recover_overflow(SequenceNumber journal_begin);

  void append(const JournalRecord& record, const Run& run, TimePoint now) {
    cache_.add(record, run, now);
    end_ = run.end();
  }

  /// Offers the worker the cached messages from `first` on. Until it reads them, they can still be evicted.
  void begin_read(SequenceNumber first);
  /// Takes back what the worker has read or left, and evicts what `progress` has passed.
  void end_read(const Progress& progress);

  SequenceNumber get_end() const { return end_; }
  SequenceNumber get_overflow_end() const { return overflow_end_; }
  SequenceNumber get_cache_begin() const { return cache_.from(); }
  /// When the oldest cached message arrived, or `never`.
  TimePoint get_oldest_time() const { return cache_.oldest() ? cache_.oldest()->since : never; }
  /// The oldest number for which the journal is needed.
  SequenceNumber get_pin() const;
  bool has_overflow() const;
  void drop_cache();

  Compaction get_compaction() const { return compaction_; }
  void request_compaction();
  /// The compactor then copies the messages from get_pin() up to the result into get_overflow(), on a worker.
  SequenceNumber begin_compaction();
  /// `copied_end` is nothing if it has failed.
  void end_compaction(std::optional<SequenceNumber> copied_end, const Spool::Cursor& overflow_end);
  Spool& get_overflow() { return overflow_; }

  /// One batch for the worker, valid until its next call or end_read().
  struct ReadResult {
    StreamId origin = 0;
    std::span<const Message> messages{};
    SequenceNumber end = 0;  // there is no other message below this
  };

  /// Worker: reads from `first` on. If the store `may_block`, a batch that is spread thinly over the
  /// journal's blocks is copied, so that it does not pin them. Throws if the overflow file cannot be read.
  ReadResult read_batch(SequenceNumber first, bool may_block);
  /// Worker: frees the memory of the last batch.
  void release_batch() { batch_ = {}; }
  /// Worker: removes the overflow files that hold only messages below `durable`, which is stored.
  void release_overflow(SequenceNumber durable);

 private:
  struct OverflowExtent {
    SequenceNumber end = 0;
    Spool::Cursor cursor{};  // behind the messages below `end`
    std::uint64_t version = 0;
  };

  std::optional<OverflowExtent> get_extent() const;
  ReadResult read_overflow(SequenceNumber first, SequenceNumber end);
  void copy_batch();

  // What every message touches comes first.
  SequenceNumber end_;
  SliceCache cache_;

  Environment& env_;
  Spool overflow_;
  SequenceNumber durable_;
  SequenceNumber overflow_end_ = 0;
  SequenceNumber uncached_pin_ = 0;  // a lower bound of the messages that have left the cache
  std::uint64_t compaction_count_ = 0;
  Compaction compaction_ = Compaction::idle;

  mutable std::mutex mutex_;
  BatchSlices offered_;                   // guarded by mutex_
  std::optional<OverflowExtent> extent_;  // guarded by mutex_; nothing while there is no overflow file

  // The worker's.
  BatchSlices borrowed_;  // only the loop may drop them
  std::unique_ptr<SpoolBatch> batch_;
  std::map<SequenceNumber, Spool::Cursor>
      overflow_index_;  // the messages before each cursor are below its number
};

}  // namespace scribed
