#pragma once

#include "storage/state.h"

namespace scribed {

/// What we have of each stream that other servers send, kept in the journal's state table. Past its cap it
/// forgets the streams that were silent longest, which can only cause duplicates.
class SenderMarks {
 public:
  SenderMarks(const StateTable& state, std::size_t max_stream_count);

  /// How many of the leading messages we have.
  std::size_t known(const Positions& positions) const;

  /// Adds the changes that must be stored with the messages. `now` is any number that only rises.
  void advance(const Positions& positions, std::uint64_t now, std::vector<StateChange>& changes);

 private:
  void evict(std::vector<StateChange>& changes);

  const StateTable& state_;
  std::size_t max_stream_count_;
  std::size_t streams_;
};

}  // namespace scribed
