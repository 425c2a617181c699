#pragma once

#include <mutex>

#include "inputs/tail/context.h"

namespace scribed::tail {

/// Copies the state of an input's files for the status, since only the input's thread may read the file
/// table.
class DetailsPublisher {
 public:
  explicit DetailsPublisher(Context& context) : context_(context) {}

  /// Input's thread only. Call it after any work, and again at get_due_time().
  void publish_if_due();
  TimePoint get_due_time() const { return is_stale_ ? next_time_ : never; }

  /// Thread-safe.
  InputDetails get_details() const;

 private:
  InputDetails collect_details() const;

  Context& context_;
  TimePoint next_time_{};
  bool is_stale_ = false;
  mutable std::mutex mutex_;
  InputDetails details_;
};

}  // namespace scribed::tail
