#pragma once

#include <exception>

#include "api/codec.h"
#include "inputs/common/entry_builder.h"
#include "protocols/compression/decompressor.h"

namespace scribed {

/// A request exceeds a size limit.
class LimitError : public Error {
 public:
  using Error::Error;
};

/// Channel::try_reserve_memory() has failed. The codec catches it, and consumes nothing.
class MemoryShortage : public std::exception {};

/// Declares `max_request_size`.
std::size_t read_max_request_size(Options& options);

/// Bounds what one request expands to, and counts it against `max_memory`. Its methods throw LimitError and
/// MemoryShortage.
class RequestBudget {
 public:
  static constexpr std::size_t max_entry_count = 1'000'000;
  /// Attributes that records share count once for each, so a request may weigh more than its size.
  static constexpr std::size_t max_expansion_factor = 8;

  RequestBudget(Channel& channel, std::size_t max_request_size)
      : channel_(channel), buffer_(channel.get_entry_buffer()), max_request_size_(max_request_size) {}

  /// The result is in the arena of the entry buffer. Also throws Error if the data is corrupt.
  std::string_view decompress(CompressionFormat compression, std::string_view bytes);

  /// Counts `size` bytes of temporary memory, such as a parser's, until the request ends.
  void reserve_scratch(std::size_t size) {
    if (size <= scratch_size_) return;
    scratch_size_ = size;
    reserve(0);
  }

  /// Call it after each record.
  void check(const EntryBuilder& builder);

 private:
  void reserve(std::size_t added_size);

  Channel& channel_;
  EntryBuffer& buffer_;
  std::size_t max_request_size_;
  std::size_t scratch_size_ = 0;
  /// Up to this size, the connection's own accounting of the entry buffer suffices.
  std::size_t reserved_size_ = 1024 * 1024;
};

}  // namespace scribed
