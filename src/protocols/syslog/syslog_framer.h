#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace scribed::syslog {

/// One record of a stream, or a part of a record that exceeds the size limit.
struct Frame {
  std::string_view bytes;
  /// It continues the previous frame, and so has no header.
  bool is_continuation = false;
};

/// Without trailing CR, LF and NUL bytes, which senders add whatever the transport.
std::string_view strip_terminator(std::string_view record);

/// Divides a stream by RFC 6587. Each record is octet-counted ("LENGTH <PRI>..."), or ends with LF or NUL.
class Framer {
 public:
  /// A longer record is split into frames of `max_frame_size` bytes.
  explicit Framer(std::size_t max_frame_size) : max_frame_size_(max_frame_size) {}

  /// Calls `on_frame` for up to `max_frame_count` complete frames, and returns how many bytes it has
  /// consumed. It skips empty records. With `is_end`, it takes an incomplete record too.
  std::size_t split(std::string_view bytes, bool is_end, std::size_t max_frame_count,
                    const std::function<void(const Frame&)>& on_frame);

 private:
  enum class State : std::uint8_t { between_records, in_counted_record, in_line };

  /// These remove a frame from `rest`, or return nothing and leave it unchanged.
  std::optional<std::string_view> take_counted(std::string_view& rest, std::size_t prefix_size,
                                               std::size_t record_size, bool is_end);
  std::optional<std::string_view> take_line(std::string_view& rest, std::size_t newline_index, bool is_end);

  std::size_t max_frame_size_;
  State state_ = State::between_records;
  std::size_t remaining_size_ = 0;  // of a counted record that was split
};

}  // namespace scribed::syslog
