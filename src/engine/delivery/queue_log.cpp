#include "engine/delivery/queue_log.h"

#include "util/check.h"

namespace scribed {
namespace {

// A batch is copied if it takes less than this share of the blocks that it points into.
constexpr std::size_t sparse_batch_ratio = 8;

bool is_sparse(const BatchSlices& slices) {
  std::size_t used_bytes = 0;
  std::size_t pinned_bytes = 0;
  for (const auto& slice : slices) {
    used_bytes += slice->bytes;
    for (const BlockRef& block : slice->blocks) pinned_bytes += block->size();
  }
  return used_bytes * sparse_batch_ratio < pinned_bytes;
}

}  // namespace

QueueLog::QueueLog(Environment& env, const std::string& overflow_directory, const std::string& name,
                   SequenceNumber first)
    : end_(first),
      cache_(env.memory, 0),
      env_(env),
      overflow_(env, {.directory = overflow_directory,
                      .base = "parked",
                      .layout = {name},
                      .leaves_journal_headroom = false}),
      durable_(first) {}

std::uint64_t QueueLog::recover_overflow(SequenceNumber journal_begin) {
  std::uint64_t byte_count = 0;
  Spool::Cursor cursor;
  for (SpoolBatch batch; !(batch = overflow_.read(cursor, batch_bytes)).messages.empty();) {
    for (const Message& message : batch.messages) {
      if (message.number < end_ || message.number >= journal_begin) continue;
      byte_count += weight(message);
      end_ = message.number + 1;
    }
  }
  if (!overflow_.empty()) end_compaction(end_, overflow_.end());
  return byte_count;
}

void QueueLog::begin_read(SequenceNumber first) {
  if (first < overflow_end_) return;
  CHECK(first >= cache_.from());
  if (compaction_ == Compaction::requested) compaction_ = Compaction::idle;
  BatchSlices slices = cache_.get_slices(first);
  const std::scoped_lock lock(mutex_);
  offered_ = std::move(slices);
}

void QueueLog::end_read(const Progress& progress) {
  borrowed_.clear();
  offered_.clear();  // no worker is running
  if (const SequenceNumber pin = get_pin(); pin != nothing_pinned) uncached_pin_ = pin;
  durable_ = progress.durable;
  cache_.drop_below(progress.written);
  if (compaction_ == Compaction::requested && get_pin() == nothing_pinned) compaction_ = Compaction::idle;
}

SequenceNumber QueueLog::get_pin() const {
  const SequenceNumber floor = std::max(durable_, overflow_end_);
  if (floor >= end_) return nothing_pinned;
  return std::max(floor, floor >= cache_.from() ? cache_.oldest()->first() : uncached_pin_);
}

bool QueueLog::has_overflow() const { return get_extent().has_value(); }

std::optional<QueueLog::OverflowExtent> QueueLog::get_extent() const {
  const std::scoped_lock lock(mutex_);
  return extent_;
}

void QueueLog::drop_cache() {
  if (const SequenceNumber pin = get_pin(); pin != nothing_pinned) uncached_pin_ = pin;
  cache_.drop_below(end_);
}

void QueueLog::request_compaction() {
  if (compaction_ == Compaction::idle) compaction_ = Compaction::requested;
}

SequenceNumber QueueLog::begin_compaction() {
  CHECK(compaction_ != Compaction::running);
  compaction_ = Compaction::running;
  cache_.seal();
  return end_;
}

void QueueLog::end_compaction(std::optional<SequenceNumber> copied_end, const Spool::Cursor& overflow_end) {
  compaction_ = Compaction::idle;
  if (copied_end) {
    overflow_end_ = *copied_end;
    cache_.drop_below(overflow_end_);
  }
  // After a failure too, so that the files of the attempt are removed in the end.
  const std::scoped_lock lock(mutex_);
  extent_ = {overflow_end_, overflow_end, ++compaction_count_};
  if (!offered_.empty() && offered_.front()->first() < overflow_end_) offered_.clear();
}

QueueLog::ReadResult QueueLog::read_batch(SequenceNumber first, bool may_block) {
  std::unique_lock lock(mutex_);
  const SequenceNumber overflow_end = extent_ ? extent_->end : 0;
  if (first >= overflow_end) borrowed_ = std::exchange(offered_, {});
  lock.unlock();
  if (first < overflow_end) return read_overflow(first, overflow_end);
  if (borrowed_.empty()) return {.end = first};

  batch_ = std::make_unique<SpoolBatch>(SpoolBatch{borrowed_.front()->origin, unpack(borrowed_)});
  const SequenceNumber end = borrowed_.back()->end();
  if (may_block && is_sparse(borrowed_)) copy_batch();
  return {batch_->stream, batch_->messages, end};
}

void QueueLog::copy_batch() {
  Arena& arena = batch_->arena;
  Message original;
  Message copy;
  for (Message& message : batch_->messages) {
    if (message.category != original.category) copy.category = arena.copy(message.category);
    if (message.metadata != original.metadata)
      copy.metadata = Metadata::view(arena.copy(message.metadata.get_bytes()).data());
    original = message;
    message = {copy.category, arena.copy(message.text), message.number, message.time, copy.metadata};
  }
  batch_->charge.emplace(env_.memory, arena.get_capacity());
  env_.scheduler.post([slices = std::exchange(borrowed_, {})] {});
}

QueueLog::ReadResult QueueLog::read_overflow(SequenceNumber first, SequenceNumber end) {
  const auto after = overflow_index_.upper_bound(first);
  Spool::Cursor cursor = after == overflow_index_.begin() ? Spool::Cursor{} : std::prev(after)->second;
  do {
    batch_ = std::make_unique<SpoolBatch>(overflow_.read(cursor, batch_bytes));
  } while (!batch_->messages.empty() && batch_->messages.back().number < first);
  if (batch_->messages.empty()) return {.end = end};
  const SequenceNumber batch_end = batch_->messages.back().number + 1;
  overflow_index_[batch_end] = cursor;
  return {batch_->stream, batch_->messages, batch_end};
}

void QueueLog::release_overflow(SequenceNumber durable) {
  const std::optional<OverflowExtent> extent = get_extent();
  if (!extent) return;
  const auto after = overflow_index_.upper_bound(durable);
  if (after != overflow_index_.begin()) overflow_index_.erase(overflow_index_.begin(), std::prev(after));
  if (durable < extent->end) {
    if (after != overflow_index_.begin()) overflow_.release(overflow_index_.begin()->second);
    return;
  }
  overflow_.release(extent->cursor);
  const std::scoped_lock lock(mutex_);
  if (extent_->version == extent->version) extent_.reset();
}

}  // namespace scribed
