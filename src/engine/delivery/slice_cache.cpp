#include "engine/delivery/slice_cache.h"

namespace scribed {
namespace {

// Bounds the memory that a store pins while it is blocked.
constexpr std::size_t batch_blocks = 128;

constexpr std::size_t bytes_fetched_ahead = 4096;

}  // namespace

std::vector<Message> unpack(const BatchSlices& slices) {
  std::size_t count = 0;
  for (const auto& slice : slices) count += slice->messages;
  std::vector<Message> messages;
  messages.reserve(count);
  for (const auto& slice : slices) {
    const std::vector<Run>& runs = slice->runs;
    // The runs of one queue lie far apart, and were written on another core.
    auto unfetched = runs.begin();
    std::size_t lead = 0;
    for (const Run& run : runs) {
      for (; unfetched != runs.end() && lead < bytes_fetched_ahead; ++unfetched) {
        prefetch(unfetched->encoded.substr(0, bytes_fetched_ahead));
        lead += unfetched->encoded.size();
      }
      run.unpack_into(messages);
      lead -= run.encoded.size();
    }
  }
  return messages;
}

void SliceCache::add(const JournalRecord& record, const Run& run, TimePoint now) {
  if (record.block.get() != open_block_ || open_.origin != record.origin ||
      open_.runs.size() == open_.runs.capacity()) {
    prepare(record, now);
  }
  open_.runs.push_back(run);
  open_.bytes += run.bytes;
  open_.messages += run.count;
  if (open_.bytes >= batch_bytes || open_.messages >= batch_messages) seal();
}

void SliceCache::prepare(const JournalRecord& record, TimePoint now) {
  if (open_.origin != record.origin || open_.blocks.size() >= batch_blocks) seal();
  if (!open_block_) {
    open_.origin = record.origin;
    open_.since = now;
    open_.blocks.reserve(usual_blocks_ + usual_blocks_ / 4);
  }
  if (std::exchange(open_block_, record.block.get()) != record.block.get())
    open_.blocks.push_back(record.block);
  if (std::vector<Run>& runs = open_.runs; runs.size() == runs.capacity()) {
    runs.reserve(std::max(2 * runs.size(), 1 + usual_runs_ + usual_runs_ / 4));
    open_.index_reservation.set(sizeof(BatchSlice) + runs.capacity() * sizeof(Run));
  }
}

void SliceCache::seal() {
  if (!std::exchange(open_block_, nullptr)) return;
  usual_runs_ = open_.runs.size();
  usual_blocks_ = open_.blocks.size();
  sealed_.push_back(std::make_shared<const BatchSlice>(std::exchange(open_, BatchSlice(memory_))));
}

BatchSlices SliceCache::get_slices(SequenceNumber number) {
  BatchSlices slices;
  std::size_t bytes = 0;
  std::size_t messages = 0;
  std::size_t blocks = 0;
  const auto fits = [&](const BatchSlice& slice) {
    bytes += slice.bytes;
    messages += slice.messages;
    blocks += slice.blocks.size();
    return slices.empty() || (slice.origin == slices.front()->origin && bytes <= batch_bytes &&
                              messages <= batch_messages && blocks <= batch_blocks);
  };
  for (const auto& slice : sealed_) {
    if (slice->end() <= number) continue;
    if (!fits(*slice)) return slices;
    slices.push_back(slice);
  }
  if (open_block_ && open_.end() > number && fits(open_)) {
    seal();
    slices.push_back(sealed_.back());
  }
  return slices;
}

void SliceCache::drop_below(SequenceNumber number) {
  if (open_block_ && open_.end() <= number) seal();
  for (; !sealed_.empty() && sealed_.front()->end() <= number; sealed_.pop_front()) {
    from_ = std::max(from_, sealed_.front()->end());
  }
}

}  // namespace scribed
