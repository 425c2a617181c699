#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "util/bytes.h"

namespace scribed {

/// Allocates bytes that stay where they are until clear(), also when the arena is moved.
class Arena {
 public:
  /// Uninitialised and unaligned.
  char* allocate(std::size_t size) {
    if (size > free_size_) add_block(size);
    free_size_ -= size;
    return std::exchange(free_, free_ + size);
  }

  std::string_view copy(std::string_view bytes) {
    char* const start = allocate(bytes.size());
    return {start, put_bytes(start, bytes)};
  }

  /// The memory that it holds.
  std::size_t get_capacity() const { return capacity_; }
  void clear() { *this = {}; }

 private:
  static constexpr std::size_t min_block_size = 512;
  static constexpr std::size_t max_block_size = 256 * 1024;

  void add_block(std::size_t size) {
    free_size_ = std::max(size, std::clamp(4 * capacity_, min_block_size, max_block_size));
    free_ = blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(free_size_)).get();
    capacity_ += free_size_;
  }

  std::vector<std::unique_ptr<char[]>> blocks_;
  char* free_ = nullptr;
  std::size_t free_size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace scribed
