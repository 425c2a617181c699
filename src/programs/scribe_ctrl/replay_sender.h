#pragma once

#include "net/socket_dialer.h"
#include "net/thrift_channel.h"
#include "programs/scribe_ctrl/replay_checkpoint.h"

namespace scribed {

/// Sends messages in batches with their positions, records each acknowledgement, and draws a progress bar if
/// standard error is a terminal. It waits out TRY_LATER, and throws Error on any other failure.
class ReplaySender {
 public:
  /// `get_progress` returns a value from 0 to 1.
  ReplaySender(Destination destination, ReplayCheckpoint& checkpoint, std::function<double()> get_progress);
  ~ReplaySender();

  /// `source` names the file of the following messages, whose numbers must rise.
  void begin_source(const std::string& source);
  /// Copies `message`, unless an earlier run has sent it.
  void add_message(const Message& message);
  void send_batch();

  std::uint64_t get_sent_count() const { return sent_count_; }
  std::uint64_t get_sent_bytes() const { return sent_bytes_; }
  std::uint64_t get_skipped_count() const { return skipped_count_; }

 private:
  void draw_progress(std::string_view remark);

  Destination destination_;
  ReplayCheckpoint& checkpoint_;
  std::function<double()> get_progress_;
  SocketDialer dialer_;
  std::optional<ThriftChannel> channel_;

  std::string source_;
  StreamId stream_ = 0;
  SequenceNumber acknowledged_number_ = 0;
  std::vector<Message> batch_;
  Arena arena_;
  std::size_t batch_size_ = 0;

  std::uint64_t sent_count_ = 0;
  std::uint64_t sent_bytes_ = 0;
  std::uint64_t skipped_count_ = 0;
  bool shows_progress_;
  TimePoint next_draw_time_{};
};

}  // namespace scribed
