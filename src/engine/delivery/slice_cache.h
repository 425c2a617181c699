#pragma once

#include <list>

#include "storage/journal.h"

namespace scribed {

/// Consecutive messages of one queue, which stay where they lie in the journal's blocks.
struct BatchSlice {
  explicit BatchSlice(MemoryBudget& memory) : index_reservation(memory) {}

  std::vector<Run> runs;
  std::size_t bytes = 0;
  std::size_t messages = 0;
  StreamId origin = 0;
  std::vector<BlockRef> blocks;
  TimePoint since{};
  MemoryReservation index_reservation;

  SequenceNumber first() const { return runs.front().first; }
  SequenceNumber end() const { return runs.back().end(); }
};

/// A worker may read them, but must hand them back to the loop to be dropped.
using BatchSlices = std::vector<std::shared_ptr<const BatchSlice>>;

/// The index of all their messages.
std::vector<Message> unpack(const BatchSlices& slices);

/// The newest messages of one queue, in memory. It is only a cache: the journal has them too. Loop only.
class SliceCache {
 public:
  SliceCache(MemoryBudget& memory, SequenceNumber from) : open_(memory), memory_(memory), from_(from) {}

  void add(const JournalRecord& record, const Run& run, TimePoint now);

  /// One batch's worth of slices that reach past `number`, all of one origin. They no longer change.
  BatchSlices get_slices(SequenceNumber number);

  /// Starts a new slice with the next message.
  void seal();

  /// Drops the slices that lie wholly below `number`.
  void drop_below(SequenceNumber number);

  /// Every message of the queue from this number on is here.
  SequenceNumber from() const { return from_; }
  const BatchSlice* oldest() const {
    if (!sealed_.empty()) return sealed_.front().get();
    return open_block_ ? &open_ : nullptr;
  }

 private:
  void prepare(const JournalRecord& record, TimePoint now);

  const Buffer* open_block_ = nullptr;  // the last that the open slice holds; null while that is empty
  BatchSlice open_;                     // in place, which saves every run a cache miss
  MemoryBudget& memory_;
  SequenceNumber from_;
  std::list<std::shared_ptr<const BatchSlice>> sealed_;
  std::size_t usual_runs_ = 0;
  std::size_t usual_blocks_ = 0;
};

/// About the most that a store is handed at once.
inline constexpr std::size_t batch_bytes = 16 * 1024 * 1024;
inline constexpr std::size_t batch_messages = 128 * 1024;

}  // namespace scribed
