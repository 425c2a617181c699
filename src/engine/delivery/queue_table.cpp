#include "engine/delivery/queue_table.h"

#include <set>

#include "util/check.h"

namespace scribed {
namespace {

constexpr std::size_t prefetched_run_count = 32;

}  // namespace

QueueTable::QueueTable(QueueServices& services) : services_(services) {
  using enum StoreQueue::Origin;
  const std::set<std::string> overflows(std::from_range,
                                        services.env.files.list(services.overflow_directory));
  for (auto& [id, definition] : load_queue_definitions(services.journal.state()))
    insert(id, std::move(definition),
           overflows.contains(std::to_string(id)) ? recovered_with_overflow : recovered);
}

void QueueTable::insert(QueueId id, QueueDefinition definition, StoreQueue::Origin origin) {
  for (; queues_.size() < id; queues_.emplace_back())
    free_ids_.push_back(static_cast<QueueId>(queues_.size()));
  if (id == queues_.size()) queues_.emplace_back();
  CHECK(!queues_[id]);
  queues_[id] = std::make_unique<StoreQueue>(services_, id, std::move(definition), origin);
}

StoreQueue& QueueTable::create(QueueDefinition definition) {
  auto id = static_cast<QueueId>(queues_.size());
  if (!free_ids_.empty()) {
    id = free_ids_.back();
    free_ids_.pop_back();
  }
  definition.first_number = services_.journal.end();
  insert(id, std::move(definition), StoreQueue::Origin::created);
  return get(id);
}

void QueueTable::erase(QueueId id) {
  CHECK(get(id).is_at_rest());
  get(id).erase();
  queues_[id].reset();
  free_ids_.push_back(id);
}

void QueueTable::create_undefined_queues(const JournalRecord& record) {
  decode_runs(record.bytes, [&](QueueId id, const Run& run) {
    if (id < queues_.size() && queues_[id]) return;
    std::erase(free_ids_, id);
    const std::string name = fmt::format("(recovered queue {})", id);
    insert(id,
           {.name = name, .scope = QueueScope::shared, .fingerprint = hash(name), .first_number = run.first},
           StoreQueue::Origin::created);
  });
}

void QueueTable::distribute(const JournalRecord& record) {
  const TimePoint now = services_.env.clock.now();
  const auto append_decoded = [&] {
    for (const auto& [queue, run] : decoded_) {
      if (queue->append(record, run, now)) due_.push_back(queue);
    }
    decoded_.clear();
  };
  // In two steps, so that the cache misses of many queues overlap.
  decode_runs(record.bytes, [&](QueueId id, const Run& run) {
    if (id >= queues_.size() || !queues_[id]) return;
    queues_[id]->prefetch();
    decoded_.emplace_back(queues_[id].get(), run);
    if (decoded_.size() == prefetched_run_count) append_decoded();
  });
  append_decoded();
  for (StoreQueue* const queue : due_) queue->schedule_write();
  due_.clear();
}

bool QueueTable::is_quiescent() {
  for (std::size_t remaining = queues_.size(); remaining > 0; --remaining, ++last_busy_) {
    last_busy_ %= queues_.size();
    if (const auto& queue = queues_[last_busy_]; queue && !queue->is_quiescent()) return false;
  }
  return true;
}

}  // namespace scribed
