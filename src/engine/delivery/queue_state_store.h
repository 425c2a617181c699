#pragma once

#include <mutex>

#include "api/store.h"
#include "storage/journal.h"

namespace scribed {

/// One queue's part of the journal's state table, as its workers see it.
class QueueStateStore final : public StoreHost {
 public:
  /// Made on the loop.
  QueueStateStore(Scheduler& scheduler, Journal& journal, std::string prefix);

  std::optional<std::string> get_value(std::string_view key) const override;
  void put_value(const std::string& key, std::string value) override;
  void erase_prefix(std::string_view key_prefix) override;
  void commit() override;
  void wake_at(TimePoint time) override;
  double queue_fill() const override { return queue_fill_; }

  /// What the journal has not been given yet. The caller gives it.
  std::vector<StateChange> take_changes();

  /// For the StoreWorker, while no store runs.
  void set_queue_fill(double fill) { queue_fill_ = fill; }
  TimePoint wake_time() const { return wake_at_; }
  void forget_wake_time() { wake_at_ = never; }

 private:
  Scheduler& scheduler_;
  Journal& journal_;
  std::string prefix_;
  double queue_fill_ = 0;
  mutable std::mutex mutex_;
  StateTable values_;
  std::vector<StateChange> changes_;
  std::uint64_t remembered_ = 0;  // a count of changes
  std::uint64_t committed_ = 0;
  TimePoint wake_at_ = never;
};

}  // namespace scribed
