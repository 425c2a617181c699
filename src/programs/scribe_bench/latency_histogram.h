#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace scribed {

/// Percentiles of any number of durations in fixed memory, at most 1% above the true value.
class LatencyHistogram {
 public:
  LatencyHistogram();

  void record(std::chrono::nanoseconds latency);

  [[nodiscard]] bool empty() const { return total_ == 0; }

  /// The duration that `percent` of the records do not exceed; zero when there are none.
  [[nodiscard]] std::chrono::nanoseconds percentile(double percent) const;

 private:
  std::vector<std::uint64_t> counts_;
  std::uint64_t total_ = 0;
};

}  // namespace scribed
