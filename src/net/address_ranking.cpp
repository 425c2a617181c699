#include "net/address_ranking.h"

#include <algorithm>

namespace scribed {
namespace {

// A name's addresses may keep changing. Forgetting them all costs each host one more probe or timeout.
constexpr std::size_t max_address_count = 4096;

}  // namespace

void AddressRanking::sort(std::span<Address> peers) const {
  const std::scoped_lock lock(mutex_);
  std::ranges::stable_sort(peers, {}, [this](const Address& peer) {
    const auto found = ranks_.find(peer);
    return found == ranks_.end() ? responsive : found->second;
  });
}

bool AddressRanking::is_responsive(const Address& peer) const {
  const std::scoped_lock lock(mutex_);
  const auto found = ranks_.find(peer);
  return found != ranks_.end() && found->second == responsive;
}

void AddressRanking::record(const Address& peer, std::uint64_t rank) {
  const std::scoped_lock lock(mutex_);
  if (ranks_.size() >= max_address_count) ranks_.clear();
  ranks_[peer] = rank;
}

}  // namespace scribed
