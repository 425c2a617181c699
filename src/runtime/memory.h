#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace scribed {

/// Counts what queues and connections really hold, against `max_memory`. It refuses nothing itself.
class MemoryBudget {
 public:
  std::size_t used() const { return used_.load(std::memory_order_relaxed); }

  /// How much one store may read from a spool at a time, so that all workers together stay within the limit.
  std::size_t get_max_read_size() const { return max_read_size_; }
  /// Call it before any store runs.
  void set_limit(std::size_t limit) { max_read_size_ = std::min<std::size_t>(limit / 256, max_read_size_); }

 private:
  friend class MemoryReservation;
  std::size_t max_read_size_ = 4 * 1024 * 1024;
  std::atomic<std::size_t> used_ = 0;
};

/// Bytes counted in a budget for as long as this lives.
class MemoryReservation {
 public:
  explicit MemoryReservation(MemoryBudget& budget, std::size_t bytes = 0) : budget_(&budget) { set(bytes); }
  MemoryReservation(MemoryReservation&& other) noexcept
      : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
  MemoryReservation& operator=(MemoryReservation&& other) noexcept {
    std::swap(budget_, other.budget_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MemoryReservation() { set(0); }

  void set(std::size_t bytes) {
    if (bytes != bytes_) budget_->used_.fetch_add(bytes - bytes_, std::memory_order_relaxed);
    bytes_ = bytes;
  }
  std::size_t bytes() const { return bytes_; }

 private:
  MemoryBudget* budget_;
  std::size_t bytes_ = 0;
};

/// Uninitialised bytes, counted in a budget.
class Buffer {
 public:
  Buffer(MemoryBudget& budget, std::size_t size)
      : bytes_(std::make_unique_for_overwrite<char[]>(size)), reservation_(budget, size) {}

  Buffer(MemoryBudget& budget, std::unique_ptr<char[]> bytes, std::size_t size)
      : bytes_(std::move(bytes)), reservation_(budget, size) {}

  std::unique_ptr<char[]> release() { return std::move(bytes_); }
  char* data() const { return bytes_.get(); }
  std::size_t size() const { return reservation_.bytes(); }

 private:
  std::unique_ptr<char[]> bytes_;
  MemoryReservation reservation_;
};

}  // namespace scribed
