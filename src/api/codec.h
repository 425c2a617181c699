#pragma once

// A network input is a Codec on the listener layer (net/server), which binds, checks `allow_from`, speaks
// TLS, accounts for memory, enforces timeouts and keeps replies in order. A codec does no I/O, so unit tests
// and fuzzers call it directly.

#include <functional>
#include <memory>
#include <optional>

#include "api/message.h"
#include "api/peer.h"

namespace scribed {

/// What happens to a submission while its queues are full.
enum class Backpressure : std::uint8_t {
  reject,        // `rejected_reply` is sent, after at most half a second
  stop_reading,  // the connection waits
};

struct Submission {
  Backpressure backpressure = Backpressure::reject;
  /// Sent once all entries are in the journal. It may be empty. If the disk fails under Backpressure::reject,
  /// the outcome is unknown, and the connection is closed without a reply.
  std::string stored_reply{};
  std::string rejected_reply{};
  std::optional<Positions> positions{};
};

/// A codec's view of its connection. Replies are sent in the order of the calls that produce them.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual const Peer& get_peer() const = 0;
  virtual Timestamp get_time() const = 0;

  /// Empty at the start of each decode(). Its entries may point into the input bytes, into its arena, or into
  /// the codec.
  virtual EntryBuffer& get_entry_buffer() = 0;

  /// Submits the entry buffer, whole or not at all. The codec is not called again until that is decided. One
  /// call of decode() may use this or reply_from_worker(), once.
  virtual void submit(Submission submission) = 0;

  virtual void reply(std::string bytes) = 0;
  /// Runs blocking code on a worker, during which the input bytes stay valid. An exception closes the
  /// connection.
  virtual void reply_from_worker(std::function<std::string()> make_reply) = 0;
  /// Decodes no more, and closes once the replies are sent.
  virtual void close_after_replies() = 0;

  /// Makes `size` bytes count against `max_memory` until the end of this decode() and its submission, as for
  /// a decompressed body. A later call replaces the size. If it returns false, return from decode() without
  /// consuming anything: it is called again when memory has been freed.
  virtual bool try_reserve_memory(std::size_t size) = 0;
};

struct DecodeResult {
  std::size_t consumed_size = 0;
  /// If nothing was consumed: the total size at which to call again, or 0 for any further byte.
  std::size_t frame_size = 0;
};

/// Decodes one connection, on one I/O thread. An exception closes the connection, and its text is logged. It
/// may outlive its Input by a moment, so it shares ownership of what it uses.
class Codec {
 public:
  virtual ~Codec() = default;

  /// For a protocol in which the server speaks first.
  virtual void start(Channel& /*channel*/) {}

  /// `bytes` is all that has arrived and is not consumed, and is not empty. Its address may differ between
  /// calls. The buffer grows for as long as the codec consumes nothing, so the codec must enforce a size
  /// limit.
  virtual DecodeResult decode(std::string_view bytes, Channel& channel) = 0;

  /// Called once with the unconsumed bytes, if there are any, when the stream has ended or timed out. It may
  /// submit.
  virtual void finish(std::string_view /*bytes*/, Channel& /*channel*/) {}

  /// For a stream of small records: how many bytes to read at once while they are waiting in the socket.
  virtual std::size_t get_read_ahead_size() const { return 0; }
};

/// Called on the accepting thread. An exception refuses the connection, and its text is logged.
using CodecFactory = std::function<std::unique_ptr<Codec>(const Peer& peer)>;

}  // namespace scribed
