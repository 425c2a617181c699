#pragma once

#include <list>

#include "api/codec.h"
#include "api/ingest_request.h"
#include "api/throttled_log.h"
#include "api/traffic_meter.h"
#include "net/server/read_buffer.h"

namespace scribed {

/// What the connections of one ListenerHost share. Handlers that never ran can keep it beyond the host's end.
struct ConnectionServices {
  ConnectionServices(Environment& environment, std::size_t memory_size)
      : env(environment), memory(memory_size) {}

  /// `listener_name` may be empty.
  void log_close(std::string_view listener_name, const Peer& peer, std::string_view cause);

  Environment& env;
  ConnectionMemory memory;
  ThrottledLog log{env};
  std::atomic<std::size_t> connection_count = 0;  // without those in reserves
};

/// Runs a Codec on a Socket. Requests may overlap, and are answered in order. It stops reading while a
/// request is undecided or replies accumulate, and lives for as long as an operation is pending. All its
/// methods, and its destructor, run on its I/O thread.
class Connection final : public std::enable_shared_from_this<Connection>, private Channel {
 public:
  struct Setup {
    std::shared_ptr<ConnectionServices> services;
    Scheduler& loop;
    RequestSink* sink;  // callable on `loop`; null if the codec submits nothing
    std::string listener_name;
    Peer peer;
    std::unique_ptr<Socket> socket;
    std::unique_ptr<Codec> codec;
    /// Held until the connection is destroyed.
    std::shared_ptr<void> slot{};
    /// The idle timeouts before and after the first request.
    Duration first_request_timeout = Duration::max();
    Duration next_request_timeout = Duration::max();
    std::shared_ptr<TrafficMeter> meter{};
  };

  explicit Connection(Setup setup);

  void start();
  /// Serves what has arrived, and then ends.
  void drain() { setup_.socket->shut_down_reading(); }
  void close();
  /// Closes a connection of a reserve, and logs its reason.
  void evict();

  const Peer& get_peer() const override { return setup_.peer; }
  bool has_received_request() const { return has_received_request_; }
  bool is_closed() const { return phase_ == Phase::closed; }

 private:
  enum class Phase : std::uint8_t {
    handshaking,
    open,
    ending,     // no more bytes will be read, and those in the buffer are still decoded
    ended,      // only replies remain
    lingering,  // input is discarded, since closing with unread bytes could destroy the last reply
    closed,
  };
  /// Why it is not decoding.
  enum class Wait : std::uint8_t { none, read, decision, memory };

  struct Reply {
    std::string bytes;
    bool is_ready;
  };
  using ReplyHandle = std::list<Reply>::iterator;

  Timestamp get_time() const override { return to_timestamp(clock_.wall_time()); }
  EntryBuffer& get_entry_buffer() override { return entry_buffer_; }
  void submit(Submission submission) override;
  void reply(std::string bytes) override;
  void reply_from_worker(std::function<std::string()> make_reply) override;
  void close_after_replies() override;
  bool try_reserve_memory(std::size_t size) override;

  /// Decodes what has arrived, and then reads on.
  void advance();
  void run_codec();
  void read();
  void wait_for_memory();
  Task make_memory_callback();
  void send_request(ReplyHandle reply);
  void on_decided(ReplyHandle reply, bool is_accepted);
  void release_request_memory();
  void complete_reply(ReplyHandle reply, std::string bytes);
  void write();
  void release_reply_memory();
  void check_timeouts();
  std::string describe_read_timeout(Duration timeout);
  void fail(std::string_view cause);

  Setup setup_;
  const Clock& clock_;
  ConnectionMemory& memory_;
  Phase phase_ = Phase::handshaking;
  Wait wait_ = Wait::none;
  bool is_advancing_ = false;
  bool has_received_request_ = false;
  std::shared_ptr<Connection> self_;  // while it waits for memory

  ReadBuffer buffer_;
  std::size_t frame_size_ = 0;     // as in DecodeResult
  std::size_t required_size_ = 1;  // at which the codec is called again
  EntryBuffer entry_buffer_;
  Submission submission_;
  std::optional<MemoryReservation> entry_reservation_;
  MemoryReservation codec_reservation_;
  std::size_t new_category_count_ = 0;

  std::list<Reply> replies_;
  std::string unsent_;
  std::string sending_;
  MemoryReservation reply_reservation_;

  Timer watchdog_;
  TimePoint read_start_{};
  TimePoint stride_start_{};          // when the frame last advanced by a stride
  std::size_t stride_end_ = 0;        // the size at which it has advanced by the next
  TimePoint shortage_start_ = never;  // when the frame first lacked memory
  TimePoint write_start_{};
  TimePoint deadline_ = never;  // of the handshake, or of lingering
};

}  // namespace scribed
