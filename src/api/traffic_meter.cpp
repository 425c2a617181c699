#include "api/traffic_meter.h"

namespace scribed {
namespace {

void accumulate_traffic(TrafficTotals& totals, const TrafficTotals& traffic) {
  totals.message_count += traffic.message_count;
  totals.byte_count += traffic.byte_count;
  totals.last_message_time = traffic.last_message_time;
}

}  // namespace

void SenderTable::add_traffic(std::string_view host, const TrafficTotals& traffic) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = senders_by_host_.find(host); found != senders_by_host_.end()) {
    senders_.splice(senders_.begin(), senders_, found->second);
  } else {
    if (senders_.size() >= capacity_) {
      senders_by_host_.erase(senders_.back().host);
      senders_.pop_back();
      ++evicted_count_;
    }
    senders_.push_front({std::string(host)});
    senders_by_host_.emplace(senders_.front().host, senders_.begin());
  }
  accumulate_traffic(senders_.front().traffic, traffic);
}

SenderTable::Snapshot SenderTable::get_snapshot() const {
  const std::scoped_lock lock(mutex_);
  return {{senders_.begin(), senders_.end()}, evicted_count_};
}

void TrafficMeter::record_request(std::span<const Entry> entries) {
  if (entries.empty()) return;
  const WallTime now = clock_.wall_time();
  TrafficTotals request;
  for (auto entry = entries.begin(); entry != entries.end();) {
    const Metadata metadata = entry->metadata;
    const std::string_view host = metadata.get_host();
    TrafficTotals run{.last_message_time = now};
    for (; entry != entries.end() &&
           (entry->metadata.is_same_object(metadata) || entry->metadata.get_host() == host);
         ++entry) {
      ++run.message_count;
      run.byte_count += entry->text.size();
    }
    if (!host.empty()) senders_->add_traffic(host, run);
    accumulate_traffic(request, run);
  }
  const std::scoped_lock lock(mutex_);
  accumulate_traffic(totals_, request);
}

TrafficTotals TrafficMeter::get_totals() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

}  // namespace scribed
