#include "programs/scribe_bench/latency_histogram.h"

#include <algorithm>
#include <bit>
#include <cstddef>

namespace scribed {
namespace {

// A bucket is a tiny floating-point number: a value's leading bits, and how many were dropped.
constexpr std::size_t kept_bits = 8;
constexpr std::size_t bucket_count = std::size_t{64} << kept_bits;

std::size_t bucket_of(std::uint64_t value) {
  const auto dropped = static_cast<unsigned>(std::bit_width(value >> kept_bits));
  return (std::size_t{dropped} << kept_bits) + (value >> dropped);
}

std::uint64_t largest_value_in(std::size_t bucket) {
  const std::size_t dropped = bucket >> kept_bits;
  const std::uint64_t leading = bucket - (dropped << kept_bits);
  return ((leading + 1) << dropped) - 1;
}

}  // namespace

LatencyHistogram::LatencyHistogram() : counts_(bucket_count) {}

void LatencyHistogram::record(std::chrono::nanoseconds latency) {
  ++counts_[bucket_of(static_cast<std::uint64_t>(std::max<std::int64_t>(latency.count(), 0)))];
  ++total_;
}

std::chrono::nanoseconds LatencyHistogram::percentile(double percent) const {
  const double rank = static_cast<double>(total_) * (percent / 100);
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < counts_.size(); ++bucket) {
    seen += counts_[bucket];
    if (seen > 0 && static_cast<double>(seen) >= rank) {
      return std::chrono::nanoseconds(largest_value_in(bucket));
    }
  }
  return {};
}

}  // namespace scribed
