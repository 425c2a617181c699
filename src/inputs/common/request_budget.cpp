#include "inputs/common/request_budget.h"

#include <algorithm>

#include "inputs/common/listen_options.h"

namespace scribed {

std::size_t read_max_request_size(Options& options) {
  return read_size_limit(options, "max_request_size", "32MiB", "256MiB",
                         "A request that is larger, before or after decompression, is refused.");
}

std::string_view RequestBudget::decompress(CompressionFormat compression, std::string_view bytes) {
  constexpr std::size_t typical_ratio = 12;
  const std::unique_ptr<Decompressor> decompressor = Decompressor::create(compression);
  std::string_view result;
  for (std::size_t capacity = typical_ratio * bytes.size() + 1024;; capacity *= 4) {
    capacity = std::min(capacity, max_request_size_ + 1);
    reserve(capacity);
    char* const start = buffer_.arena.allocate(capacity);
    std::span<char> output(put_bytes(start, result), start + capacity);
    bool has_advanced = true;
    while (has_advanced && !output.empty()) {
      const std::size_t remaining_size = bytes.size() + output.size();
      decompressor->decompress(bytes, output);
      has_advanced = bytes.size() + output.size() < remaining_size;
    }
    result = {start, output.data()};
    if (result.size() > max_request_size_)
      throw LimitError("the decompressed data exceeds max_request_size ({} bytes)", max_request_size_);
    if (output.empty()) continue;
    if (!decompressor->is_at_frame_end()) throw Error("the compressed data is truncated");
    return result;
  }
}

void RequestBudget::check(const EntryBuilder& builder) {
  if (buffer_.entries.size() > max_entry_count)
    throw LimitError("the request has more than {} records", max_entry_count);
  if (const std::size_t limit = max_expansion_factor * max_request_size_; builder.get_total_weight() > limit)
    throw LimitError("the messages and their attributes exceed {} bytes, which is {} times max_request_size",
                     limit, max_expansion_factor);
  reserve(0);
}

void RequestBudget::reserve(std::size_t added_size) {
  const std::size_t size = buffer_.get_capacity() + scratch_size_ + added_size;
  if (size <= reserved_size_) return;
  reserved_size_ = size;
  if (!channel_.try_reserve_memory(size)) throw MemoryShortage();
}

}  // namespace scribed
