#pragma once

#include <atomic>
#include <cstdint>

#include "util/hash.h"
#include "util/time.h"

namespace scribed {

/// Ids and jitter from one seed, so that a simulation repeats. Safe to call from any thread.
class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t next() { return mix(seed_, drawn_.fetch_add(1, std::memory_order_relaxed)); }
  std::uint64_t below(std::uint64_t limit) { return limit == 0 ? 0 : next() % limit; }
  Duration below(Duration limit) { return Duration(below(static_cast<std::uint64_t>(limit.count()))); }

 private:
  std::uint64_t seed_;
  std::atomic<std::uint64_t> drawn_ = 0;
};

}  // namespace scribed
