#include "telemetry/counters.h"

#include <algorithm>

namespace scribed {

CounterValues CounterSet::values() const {
  CounterValues values{};
  std::ranges::transform(values_, values.begin(), [](const auto& value) { return value.load(); });
  return values;
}

std::shared_ptr<CounterSet> Counters::of(std::string_view category) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = categories_.find(category); found != categories_.end()) return found->second;
  if (categories_.size() >= max_categories) return overall_;
  return categories_[std::string(category)] = std::make_shared<CounterSet>();
}

void Counters::forget(std::string_view category) {
  const std::scoped_lock lock(mutex_);
  const auto found = categories_.find(category);
  if (found == categories_.end() || found->second.use_count() > 1) return;
  const CounterValues values = found->second->values();
  for (std::size_t i = 0; i < values.size(); ++i) overall_->add(static_cast<Counter>(i), values[i]);
  categories_.erase(found);
}

Counters::Snapshot Counters::snapshot() const {
  const std::scoped_lock lock(mutex_);
  Snapshot snapshot{overall_->values(), {}};
  for (const auto& [category, set] : categories_) {
    const CounterValues& values = snapshot.categories[category] = set->values();
    std::ranges::transform(snapshot.overall, values, snapshot.overall.begin(), std::plus{});
  }
  return snapshot;
}

}  // namespace scribed
