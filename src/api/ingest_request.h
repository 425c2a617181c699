#pragma once

#include <functional>

#include <optional>

#include "api/message.h"
#include "api/state.h"
#include "util/time.h"

namespace scribed {

/// Messages that are taken whole or not at all, and who waits for the outcome.
struct IngestRequest {
  /// What they point to must last until `decided` is called.
  std::span<const Entry> entries;
  std::vector<StateChange> cursors{};
  std::optional<Positions> positions{};
  /// How long the call may be held while there is no room.
  Duration timeout{};
  /// A client is refused at once when waiting is pointless, is counted, and hears of a disk failure.
  /// Other callers wait out their timeout, and then for the disk to recover.
  bool is_from_client = false;
  /// The count of new categories that this connection has brought. Null counts this call's alone.
  std::size_t* categories_brought = nullptr;
  /// The orphan queue that its messages come from. They are of one category, and were counted on arrival.
  std::optional<QueueId> moved_from{};
  /// Called once, perhaps before submit() returns.
  std::function<void(bool accepted)> decided;
  /// Called later if accepted. False means that the disk failed and that the outcome is unknown.
  std::function<void(bool stored)> done;
};

/// Where requests go.
class RequestSink {
 public:
  virtual ~RequestSink() = default;

  /// The work that does not need the sequencer. An input calls it before submit(), on its own thread. It may
  /// replace the entries and positions, and wrap `decided`, which then owns their storage.
  virtual void prepare(IngestRequest& /*request*/) const {}

  /// Sequencer only.
  virtual void submit(IngestRequest request) = 0;
};

}  // namespace scribed
