#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "programs/scribe_bench/load_plan.h"

namespace scribed {

struct EncodedCall {
  std::string_view bytes;  ///< Valid as long as the pool is.
  std::size_t messages;
  std::uint64_t messages_before;  ///< How many the earlier calls held.
};

/// A few megabytes of calls, encoded ahead of time and handed out in a cycle, so that the load
/// costs little more than its system calls.
class CallPool {
 public:
  /// Throws if the planned calls are too large for a Thrift frame.
  explicit CallPool(const LoadPlan& plan);

  /// Nothing once the planned number of messages has been handed out.
  std::optional<EncodedCall> next();

 private:
  std::size_t batch_;
  std::uint64_t message_limit_;
  std::vector<std::string> calls_;
  std::string short_last_call_;  ///< For a message count that is no multiple of the batch.
  std::uint64_t messages_taken_ = 0;
};

}  // namespace scribed
