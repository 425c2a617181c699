#include "engine/delivery/journal_compactor.h"

#include <ranges>

namespace scribed {
namespace {

using namespace std::chrono_literals;

constexpr Executor compaction_executor{3, 1, WorkClass::critical};
constexpr std::uint64_t min_checkpoint_span = 48 * 1024 * 1024;
constexpr std::uint64_t bytes_per_sync = 8 * 1024 * 1024;
constexpr Duration rest_before_shrinking = 10s;

}  // namespace

JournalCompactor::JournalCompactor(Environment& env, Journal& journal, QueueTable& queues,
                                   const std::uint64_t& max_memory, Task on_compacted)
    : env_(env),
      journal_(journal),
      queues_(queues),
      max_memory_(max_memory),
      on_compacted_(std::move(on_compacted)),
      timer_(env.scheduler, [this] { review(); }),
      condition_(env.health, "compaction") {}

void JournalCompactor::review_in(Duration delay) { timer_.set(env_.clock.now() + delay); }

SequenceNumber JournalCompactor::needed() const {
  SequenceNumber oldest = compaction_pin_;
  queues_.for_each([&](const StoreQueue& queue) { oldest = std::min(oldest, queue.get_log().get_pin()); });
  return oldest;
}

SequenceNumber JournalCompactor::older_than(std::uint64_t bytes) const {
  std::uint64_t after = 0;
  // The segment that crosses the line counts as old, or one large call could keep the journal full.
  SequenceNumber end = journal_.segments().live().back().first;
  for (const Segment& segment : journal_.segments().live() | std::views::reverse) {
    after += segment.size;
    if (after > bytes) return end;
    end = segment.first;
  }
  return 0;
}

void JournalCompactor::review() {
  const TimePoint now = env_.clock.now();
  if (std::exchange(last_end_, journal_.end()) != journal_.end()) last_growth_ = now;
  const bool is_at_rest = now - last_growth_ >= rest_before_shrinking;
  const bool memory_is_short = env_.memory.used() >= max_memory_ * 3 / 8;
  const std::uint64_t max_size = journal_.get_size_target();
  // The sooner segments come round again, the cheaper they are to write, but each busy file costs a sync.
  const std::uint64_t span = std::max(min_checkpoint_span, std::exchange(busy_files_, 0) * bytes_per_sync);
  const SequenceNumber due =
      is_at_rest ? journal_.segments().live().back().first : older_than(std::min(span, max_size / 2));
  const SequenceNumber old = older_than(max_size / 4);

  std::vector<StoreQueue*> to_compact;
  std::size_t queues = 0;
  queues_.for_each([&](StoreQueue& queue) {
    ++queues;
    const SequenceNumber pin = queue.get_log().get_pin();
    if (pin == QueueLog::nothing_pinned) return;
    const bool is_requested = queue.get_log().get_compaction() == QueueLog::Compaction::requested;
    busy_files_ += queue.get_file_count();
    const bool is_in_the_way =
        memory_is_short || pin < old || ((queue.is_failing() || !queue.is_bound()) && pin < due);
    if (is_requested || (is_in_the_way && queue.is_stuck(now))) {
      to_compact.push_back(&queue);
    } else if (pin < due) {
      queue.request_checkpoint(due);
    }
    if (memory_is_short) queue.flush_now();
  });
  if (!to_compact.empty() && compaction_pin_ == QueueLog::nothing_pinned && now >= next_compaction_time_)
    compact(to_compact);
  if (to_compact.empty()) condition_.clear();
  journal_.release(needed(), is_at_rest || journal_.is_low_on_space());

  if (((due > 0 || old > 0) && !is_at_rest) || memory_is_short || !to_compact.empty())
    return review_in(5ms + queues * 2us);
  if (!is_at_rest || !journal_.shrink()) review_in(2s);
}

void JournalCompactor::compact(const std::vector<StoreQueue*>& queues) {
  for (StoreQueue* queue : queues) compaction_pin_ = std::min(compaction_pin_, queue->get_log().get_pin());
  // Segments are released only after the copy, so a round takes no more of them than the volume has room for.
  const std::uint64_t max_byte_count = journal_.get_available_space() / 2;
  const std::uint64_t first = journal_.segments().holding(compaction_pin_).sequence;
  std::vector<Segment> segments;
  std::uint64_t byte_count = 0;
  SequenceNumber limit = QueueLog::nothing_pinned;
  for (const Segment& segment : journal_.segments().live()) {
    if (segment.sequence < first) continue;
    byte_count += segment.size;
    if (!segments.empty() && byte_count > max_byte_count) {
      limit = segment.first;
      break;
    }
    segments.push_back(segment);
  }
  std::vector<CopyJob> jobs;
  for (StoreQueue* queue : queues) {
    QueueLog& log = queue->get_log();
    if (log.get_pin() < limit)
      jobs.push_back({queue, log.get_pin(), std::min(log.begin_compaction(), limit)});
  }
  // A copy starts at its queue's durable number. If a crash took that number back, the next run would append
  // older messages behind newer ones.
  journal_.when_stored([this, segments, jobs](bool is_stored) {
    env_.scheduler.work(compaction_executor, [this, segments, jobs = jobs, is_stored]() mutable {
      const std::string error = copy(segments, jobs, is_stored ? "" : "the journal cannot be written");
      env_.scheduler.post([this, jobs, error] { on_copied(jobs, error); });
    });
  });
}

void JournalCompactor::on_copied(const std::vector<CopyJob>& jobs, const std::string& error) {
  compaction_pin_ = QueueLog::nothing_pinned;
  if (error.empty()) {
    condition_.clear();
  } else {
    condition_.raise(error);
    next_compaction_time_ = env_.clock.now() + 500ms;
  }
  for (const CopyJob& job : jobs)
    job.queue->end_compaction(job.is_done ? std::optional(job.until) : std::nullopt, job.end);
  review_in(0s);
  on_compacted_();
}

std::string JournalCompactor::copy(const std::vector<Segment>& segments, std::vector<CopyJob>& jobs,
                                   std::string first_error) const {
  const auto attempt = [&](const auto& step) {
    try {
      step();
      return true;
    } catch (const std::exception& error) {
      if (first_error.empty()) first_error = error.what();
      return false;
    }
  };
  std::unordered_map<QueueId, CopyJob*> going;
  for (CopyJob& job : first_error.empty() ? std::span(jobs) : std::span<CopyJob>())
    going[job.queue->id()] = &job;

  for (const Segment& segment : segments) {
    if (going.empty()) break;
    Arena arena;
    std::map<QueueId, std::vector<Message>> found;
    const auto collect = [&](QueueId id, const Run& run) {
      const auto at = going.find(id);
      if (at == going.end() || run.end() <= at->second->from || run.first >= at->second->until) return;
      at->second->from = run.end();
      run.copy(arena).unpack_into(found[id]);
    };
    if (!attempt([&] {
          const std::uint64_t lost =
              read_segment(env_.journal_files, segment, [&](auto record) { decode_runs(record, collect); });
          // That of earlier runs was reported at the start.
          if (segment.origin == journal_.origin()) report_segment_damage(env_, segment, lost);
        })) {
      going.clear();
      break;
    }
    for (const auto& entry : found) {
      Spool& overflow = going.at(entry.first)->queue->get_log().get_overflow();
      if (!attempt([&] { overflow.append({segment.origin, entry.second}); })) going.erase(entry.first);
    }
  }
  for (CopyJob& job : jobs) {
    job.is_done =
        attempt([&] { job.queue->get_log().get_overflow().sync(); }) && going.contains(job.queue->id());
    job.end = job.queue->get_log().get_overflow().end();
  }
  return first_error;
}

}  // namespace scribed
