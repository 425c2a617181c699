#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "stores/hdfs/webhdfs.h"

namespace scribed {

/// Remembers for a while which files of a cluster could not be extended. Thread-safe.
class AppendFailures {
 public:
  explicit AppendFailures(const Clock& clock) : clock_(clock) {}

  void record_failure(const std::string& path, HdfsAppendError::Cause cause) {
    const std::scoped_lock lock(mutex_);
    const TimePoint now = clock_.now();
    std::erase_if(failure_times_, [&](const auto& entry) { return now - entry.second > retention_period; });
    std::erase_if(final_paths_, [&](const std::string& each) { return !failure_times_.contains(each); });
    failure_times_.try_emplace(path, now);
    if (cause == HdfsAppendError::Cause::pipeline) single_append_end_ = now + single_append_period;
  }

  /// Records that `path`, which has failed, has no writer any more. Its length is then final.
  void record_final_length(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    if (failure_times_.contains(path)) final_paths_.insert(path);
  }

  bool has_final_length(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    return final_paths_.contains(path);
  }

  /// The time since the first failure of `path`; nothing if there was none.
  std::optional<Duration> get_failure_age(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    const auto found = failure_times_.find(path);
    if (found == failure_times_.end()) return std::nullopt;
    return clock_.now() - found->second;
  }

  /// With fewer live data nodes than replicas, HDFS can write a new block but not reopen one. Each failed
  /// attempt holds the file's lease for a minute, so for a while files get only one append.
  bool allows_one_append_only() {
    const std::scoped_lock lock(mutex_);
    return clock_.now() < single_append_end_;
  }

 private:
  static constexpr Duration retention_period = std::chrono::hours(1);
  static constexpr Duration single_append_period = std::chrono::minutes(10);

  const Clock& clock_;
  std::mutex mutex_;
  std::map<std::string, TimePoint> failure_times_;  // by path
  std::set<std::string> final_paths_;
  TimePoint single_append_end_{};
};

}  // namespace scribed
