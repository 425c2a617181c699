#include "net/server/read_buffer.h"

#include <cstring>

#include "util/check.h"

namespace scribed {

void ReadBuffer::consume(std::size_t size) {
  constexpr std::size_t max_predicted_size = 512 * 1024;
  CHECK(size <= end_ - begin_);
  begin_ += size;
  last_frame_size_ = std::min(size, max_predicted_size);
}

std::span<char> ReadBuffer::prepare(std::size_t frame_size, std::size_t read_ahead_size, Socket& socket) {
  const std::size_t held_size = end_ - begin_;
  if (begin_ > 0) std::memmove(get_storage().data(), get_storage().data() + begin_, held_size);
  begin_ = 0;
  end_ = held_size;
  const std::size_t available_size = read_ahead_size > 0 ? socket.get_available_size() : 0;
  if (available_size == 0 && held_size < (frame_size > 0 ? 1 : inline_.size())) move_to_inline_storage();

  std::size_t size = std::min(held_size + available_size, read_ahead_size);
  const bool is_full = held_size == get_storage().size();
  if (is_full && frame_size == 0) size = std::max(size, 2 * held_size);
  if (is_full && frame_size > 0) {
    size = std::max(size, std::min(frame_size, 2 * std::max(held_size, last_frame_size_)));
    if (size < frame_size) size = std::clamp(held_size + socket.get_available_size(), size, frame_size);
  }
  if (size > get_storage().size()) try_grow(size, frame_size, is_full);
  return get_storage().subspan(end_);
}

void ReadBuffer::try_grow(std::size_t size, std::size_t frame_size, bool waits) {
  BufferPool& pool = memory_.get_frame_pool(std::max(size, frame_size));
  if (!pool.may_grow(this, size - (&pool == pool_ ? pooled_->size() : 0),
                     waits ? make_on_released_ : nullptr))
    return;
  Buffer larger(pool.get_budget(), size);
  std::memcpy(larger.data(), get_storage().data(), end_);
  pooled_.emplace(std::move(larger));
  if (BufferPool* const previous = std::exchange(pool_, &pool); previous && previous != pool_)
    previous->notify_released(this);
}

void ReadBuffer::move_to_inline_storage() {
  if (!pooled_) return;
  std::memcpy(inline_.data(), pooled_->data(), end_);
  pooled_.reset();
  std::exchange(pool_, nullptr)->notify_released(this);
}

void ReadBuffer::clear() {
  begin_ = end_ = 0;
  move_to_inline_storage();
}

}  // namespace scribed
