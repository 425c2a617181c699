#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "inputs/redis/reader.h"

namespace scribed::redis {

/// Asks Redis once a second how many items of a list or stream are unread. It runs only while someone reads
/// the status, so an unwatched input sends no extra command.
class LagMonitor {
 public:
  explicit LagMonitor(ReaderContext& context) : context_(context) {}

  /// The last answer; nothing if there is none yet, or the last query failed. Thread-safe, and does no I/O.
  std::optional<std::uint64_t> get_lag();

 private:
  void run_queries(const std::stop_token& stop);
  std::optional<std::uint64_t> query_lag();

  ReaderContext& context_;
  std::mutex mutex_;
  std::condition_variable_any requested_;
  TimePoint watch_end_{};
  std::optional<std::uint64_t> lag_;
  std::jthread thread_;
};

}  // namespace scribed::redis
