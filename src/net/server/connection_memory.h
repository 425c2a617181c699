#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "runtime/memory.h"
#include "runtime/scheduler.h"

namespace scribed {

/// Memory for connections' buffers of one kind. When it is used up, one connection may overcommit it, so that
/// some frame always completes. Thread-safe.
class BufferPool {
 public:
  /// Its limit is what `connections` leave of `total_size`, divided by `divisor`.
  BufferPool(std::size_t total_size, const MemoryBudget& connections, std::size_t divisor)
      : total_size_(total_size), connections_(connections), divisor_(divisor) {}

  MemoryBudget& get_budget() { return budget_; }

  /// Whether `owner` may take `size` more bytes. If not, the task from `make_on_released` is called once, on
  /// any thread, when some memory has been freed.
  bool may_grow(const void* owner, std::size_t size, const std::function<Task()>& make_on_released = {}) {
    if ((budget_.used() + size) * divisor_ + connections_.used() <= total_size_) return true;
    const std::scoped_lock lock(mutex_);
    if (!overcommitter_) overcommitter_ = owner;
    if (overcommitter_ != owner && make_on_released) waiters_.push_back(make_on_released());
    return overcommitter_ == owner;
  }

  bool has_waiters() const {
    const std::scoped_lock lock(mutex_);
    return !waiters_.empty();
  }
  bool is_overcommitted() const {
    const std::scoped_lock lock(mutex_);
    return overcommitter_ != nullptr;
  }

  /// Call it when `owner` has freed its bytes.
  void notify_released(const void* owner) {
    std::unique_lock lock(mutex_);
    if (overcommitter_ == owner) overcommitter_ = nullptr;
    const std::vector<Task> waiters = std::exchange(waiters_, {});
    lock.unlock();
    for (const Task& waiter : waiters) waiter();
  }

 private:
  std::size_t total_size_;
  const MemoryBudget& connections_;
  std::size_t divisor_;
  MemoryBudget budget_;
  mutable std::mutex mutex_;
  const void* overcommitter_ = nullptr;
  std::vector<Task> waiters_;
};

/// Divides the memory of all connections. Each size of frame has a pool of its own, so that large frames
/// which stall never block the usual small ones.
struct ConnectionMemory {
  explicit ConnectionMemory(std::size_t size) : total_size(size) {}

  BufferPool& get_frame_pool(std::size_t frame_size) {
    return frame_size <= 64 * 1024 ? small_frames
                                   : (frame_size <= 1024 * 1024 ? medium_frames : large_frames);
  }

  std::size_t total_size;
  /// What connections take even when idle.
  MemoryBudget connections;
  BufferPool small_frames{total_size, connections, 8};
  BufferPool medium_frames{total_size, connections, 4};
  BufferPool large_frames{total_size, connections, 2};
  BufferPool replies{total_size, connections, 8};
};

}  // namespace scribed
