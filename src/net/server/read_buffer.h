#pragma once

#include <array>
#include <optional>

#include "net/server/connection_memory.h"
#include "net/server/socket.h"

namespace scribed {

/// The bytes that a connection has read and not yet decoded. It grows with what has arrived, never with what
/// a sender announces, and takes pooled memory only while it needs it.
class ReadBuffer {
 public:
  /// `make_on_released` is passed to BufferPool::may_grow().
  ReadBuffer(ConnectionMemory& memory, std::function<Task()> make_on_released)
      : memory_(memory), make_on_released_(std::move(make_on_released)) {}

  std::string_view get_bytes() { return {get_storage().data() + begin_, end_ - begin_}; }
  void consume(std::size_t size);

  /// Returns where to read to, or nothing if it must wait for memory. `frame_size` is as in DecodeResult, and
  /// `read_ahead_size` as in Codec.
  std::span<char> prepare(std::size_t frame_size, std::size_t read_ahead_size, Socket& socket);
  void commit(std::size_t size) { end_ += size; }

  /// Discards the bytes, and frees the pooled memory.
  void clear();

  /// Null unless it holds pooled memory.
  BufferPool* get_pool() const { return pool_; }

 private:
  std::span<char> get_storage() {
    return pooled_ ? std::span(pooled_->data(), pooled_->size()) : std::span<char>(inline_);
  }
  void move_to_inline_storage();
  void try_grow(std::size_t size, std::size_t frame_size, bool waits);

  ConnectionMemory& memory_;
  std::function<Task()> make_on_released_;
  std::optional<Buffer> pooled_;
  BufferPool* pool_ = nullptr;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t last_frame_size_ = 0;
  std::array<char, 2048> inline_{};
};

}  // namespace scribed
