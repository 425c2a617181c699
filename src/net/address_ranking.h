#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>

#include "net/address.h"

namespace scribed {

/// Remembers which numeric addresses have failed, so that a host's other addresses are tried first. Safe to
/// call from any thread.
class AddressRanking {
 public:
  /// Puts those first that have not failed, in their given order, and then the one that failed longest ago.
  void sort(std::span<Address> peers) const;

  /// Whether `peer` has replied since its last failure.
  bool is_responsive(const Address& peer) const;

  void record_reply(const Address& peer) { record(peer, responsive); }
  void record_failure(const Address& peer) { record(peer, ++failure_count_); }

 private:
  static constexpr std::uint64_t responsive = 0;

  void record(const Address& peer, std::uint64_t rank);

  std::atomic<std::uint64_t> failure_count_ = 0;
  mutable std::mutex mutex_;
  std::map<Address, std::uint64_t> ranks_;  // `responsive`, or `failure_count_` as of the last failure
};

}  // namespace scribed
