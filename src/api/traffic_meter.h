#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "api/message.h"
#include "runtime/clock.h"

namespace scribed {

/// Accepted messages, since the server started.
struct TrafficTotals {
  std::uint64_t message_count = 0;
  std::uint64_t byte_count = 0;
  /// When the last one was accepted; the epoch if there was none.
  WallTime last_message_time{};
};

/// The traffic of each `host`. At its capacity, a new host evicts the least recently active one. Thread-safe.
class SenderTable {
 public:
  struct Sender {
    std::string host;
    TrafficTotals traffic{};
  };
  struct Snapshot {
    std::vector<Sender> senders;  // the most recently active first
    std::uint64_t evicted_count = 0;
  };

  explicit SenderTable(std::size_t capacity = 10'000) : capacity_(capacity) {}

  void add_traffic(std::string_view host, const TrafficTotals& traffic);
  Snapshot get_snapshot() const;

 private:
  std::size_t capacity_;
  mutable std::mutex mutex_;
  std::list<Sender> senders_;
  std::unordered_map<std::string_view, std::list<Sender>::iterator> senders_by_host_;
  std::uint64_t evicted_count_ = 0;
};

/// Counts the accepted messages of one input, and adds them to the sender table. Thread-safe.
class TrafficMeter {
 public:
  TrafficMeter(const Clock& clock, std::shared_ptr<SenderTable> senders)
      : clock_(clock), senders_(std::move(senders)) {}

  /// Call it once for each accepted request. It updates the table once for each run of entries of one host.
  void record_request(std::span<const Entry> entries);
  TrafficTotals get_totals() const;

 private:
  const Clock& clock_;
  std::shared_ptr<SenderTable> senders_;
  mutable std::mutex mutex_;
  TrafficTotals totals_;
};

}  // namespace scribed
