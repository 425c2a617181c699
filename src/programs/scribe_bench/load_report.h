#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "programs/scribe_bench/latency_histogram.h"
#include "programs/scribe_bench/load_plan.h"

namespace scribed {

struct LoadReport {
  /// When the first call left, so that a caller can keep the clock running after the load.
  std::chrono::system_clock::time_point started_at;
  Seconds elapsed{};
  std::uint64_t messages = 0;  ///< Answered OK, or written to the socket in plain mode.
  std::uint64_t bytes = 0;     ///< Of those messages, without categories or framing.
  std::uint64_t try_later = 0;
  /// From when a call was due until its OK, retries included. Empty in plain mode.
  LatencyHistogram latency;
};

std::string format_as_text(const LoadReport& report);
std::string format_as_json(const LoadReport& report);

}  // namespace scribed
