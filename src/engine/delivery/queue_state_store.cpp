#include "engine/delivery/queue_state_store.h"

namespace scribed {

QueueStateStore::QueueStateStore(Scheduler& scheduler, Journal& journal, std::string prefix)
    : scheduler_(scheduler),
      journal_(journal),
      prefix_(std::move(prefix)),
      values_(entries_under(journal.state(), prefix_)) {}

std::optional<std::string> QueueStateStore::get_value(std::string_view key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  return found->second;
}

void QueueStateStore::put_value(const std::string& key, std::string value) {
  const std::scoped_lock lock(mutex_);
  std::string& known = values_[key];
  if (known == value) return;
  known = value;
  changes_.push_back({prefix_ + key, std::move(value)});
  ++remembered_;
}

void QueueStateStore::erase_prefix(std::string_view key_prefix) {
  const std::scoped_lock lock(mutex_);
  for (auto at = values_.lower_bound(key_prefix); at != values_.end() && at->first.starts_with(key_prefix);
       at = values_.erase(at)) {
    changes_.push_back({prefix_ + at->first, std::nullopt});
  }
}

void QueueStateStore::commit() {
  std::unique_lock lock(mutex_);
  const std::uint64_t expected = remembered_;
  if (committed_ == expected) return;
  lock.unlock();
  bool is_stored = false;
  scheduler_.await([&](Task done) {
    journal_.change(take_changes());
    journal_.when_stored([&is_stored, done = std::move(done)](bool stored) {
      is_stored = stored;
      done();
    });
  });
  if (!is_stored) throw Error("cannot save a checkpoint: the journal is failing");
  lock.lock();
  committed_ = std::max(committed_, expected);
}

void QueueStateStore::wake_at(TimePoint time) {
  const std::scoped_lock lock(mutex_);
  wake_at_ = std::min(wake_at_, time);
}

std::vector<StateChange> QueueStateStore::take_changes() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(changes_, {});
}

}  // namespace scribed
