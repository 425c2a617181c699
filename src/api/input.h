#pragma once

#include <functional>
#include <future>
#include <memory>

#include "api/environment.h"
#include "api/message.h"
#include "api/metadata_factory.h"
#include "api/state.h"

namespace scribed {

/// Says when a submission is stored. If the disk fails, that takes until it has recovered.
class Receipt {
 public:
  explicit Receipt(std::shared_future<void> stored) : stored_(std::move(stored)) {}
  bool wait_for(Duration time) const { return stored_.wait_for(time) == std::future_status::ready; }

 private:
  std::shared_future<void> stored_;
};

/// The way in for an input that has a thread of its own. Its methods block, so the loop must not call them.
///
/// A *cursor* is a key and value that is stored atomically with the messages: after a crash there are both or
/// neither. That is all an input needs in order to resume without a loss or a repeat.
class Inlet {
 public:
  virtual ~Inlet() = default;

  /// Copies all of `entries` and `cursors`, or nothing if there is still no room after `timeout`. It does
  /// not wait for the disk, and submissions are stored in order, so an input may submit the next at once. One
  /// without entries is never refused.
  virtual std::optional<Receipt> submit(std::span<const Entry> entries, std::vector<StateChange> cursors,
                                        Duration timeout) = 0;

  /// The cursors whose keys start with `prefix`, without it. Includes those submitted and not yet stored.
  virtual StateTable cursors(std::string_view prefix) = 0;
};

/// What an input can report beyond the traffic that the server measures for it.
struct InputDetails {
  struct File {
    std::string path;
    std::uint64_t offset = 0;
    std::uint64_t unread_bytes = 0;
  };

  /// The number of files that it follows, and a bounded list of them, those with the most unread bytes first.
  std::size_t file_count = 0;
  std::vector<File> files{};
  std::uint64_t unread_bytes = 0;
  /// Messages that wait at the source, if it can count them.
  std::optional<std::uint64_t> unread_message_count{};
  std::vector<std::string> unmatched_globs{};
};

/// A source of messages. It runs from construction, and its destructor stops it within two seconds.
/// Neither is called on the loop.
class Input {
 public:
  virtual ~Input() = default;

  /// Called when a reload has left its block unchanged, to read again the files that the block names, such as
  /// certificates. If it throws, nothing has changed.
  virtual void reload() {}

  /// Called on any thread. Does no I/O.
  virtual InputDetails get_details() const { return {}; }
};

class TrafficMeter;

struct InputContext {
  Environment& env;
  Inlet& inlet;
  /// Every entry needs a time, and metadata from this.
  MetadataFactory metadata{};
  /// Measures the input for the status. `inlet` already records in it; pass it to Listener::start().
  std::shared_ptr<TrafficMeter> meter{};
};

using InputFactory = std::function<std::unique_ptr<Input>(const InputContext&)>;

}  // namespace scribed
