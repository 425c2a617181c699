#include "protocols/syslog/syslog_framer.h"

#include <algorithm>
#include <charconv>

namespace scribed::syslog {
namespace {

struct LengthPrefix {
  std::size_t size;
  std::size_t record_size;
};

/// The '<' tells a length from a headerless line that starts with a number. An incomplete prefix has no
/// terminator, so it is also an incomplete line.
std::optional<LengthPrefix> parse_length_prefix(std::string_view bytes) {
  constexpr std::size_t max_digit_count = 9;
  if (bytes[0] < '1' || bytes[0] > '9') return std::nullopt;
  std::size_t record_size = 0;
  const std::size_t digit_count =
      std::from_chars(bytes.data(), bytes.data() + std::min(bytes.size(), max_digit_count), record_size).ptr -
      bytes.data();
  if (!bytes.substr(digit_count).starts_with(" <")) return std::nullopt;
  return LengthPrefix{digit_count + 1, record_size};
}

}  // namespace

std::string_view strip_terminator(std::string_view record) {
  while (!record.empty() && (record.back() == '\n' || record.back() == '\r' || record.back() == '\0'))
    record.remove_suffix(1);
  return record;
}

std::size_t Framer::split(std::string_view bytes, bool is_end, std::size_t max_frame_count,
                          const std::function<void(const Frame&)>& on_frame) {
  std::string_view rest = bytes;
  // It is kept between lines, so that a stream with only NUL terminators is searched once.
  std::optional<std::size_t> newline_offset;
  for (std::size_t count = 0; count < max_frame_count && !rest.empty(); ++count) {
    const bool is_continuation = state_ != State::between_records;
    std::optional<std::string_view> frame;
    if (state_ == State::in_counted_record) {
      frame = take_counted(rest, 0, remaining_size_, is_end);
    } else if (const auto prefix = is_continuation ? std::nullopt : parse_length_prefix(rest)) {
      frame = take_counted(rest, prefix->size, prefix->record_size, is_end);
    } else {
      const std::size_t offset = bytes.size() - rest.size();
      if (!newline_offset || *newline_offset < offset)
        newline_offset = std::min(bytes.find('\n', offset), bytes.size());
      frame = take_line(rest, *newline_offset - offset, is_end);
    }
    if (!frame) break;
    if (state_ == State::between_records) frame = strip_terminator(*frame);
    if (!frame->empty()) on_frame({*frame, is_continuation});
  }
  return bytes.size() - rest.size();
}

std::optional<std::string_view> Framer::take_counted(std::string_view& rest, std::size_t prefix_size,
                                                     std::size_t record_size, bool is_end) {
  const std::size_t frame_size = std::min(record_size, max_frame_size_);
  const std::string_view frame = rest.substr(prefix_size, frame_size);
  if (frame.size() < frame_size && !is_end) return std::nullopt;
  rest.remove_prefix(prefix_size + frame.size());
  remaining_size_ = record_size - frame_size;
  state_ = remaining_size_ > 0 ? State::in_counted_record : State::between_records;
  return frame;
}

std::optional<std::string_view> Framer::take_line(std::string_view& rest, std::size_t newline_index,
                                                  bool is_end) {
  std::string_view line = rest.substr(0, std::min(newline_index, max_frame_size_ + 1));
  line = line.substr(0, line.find('\0'));
  if (line.size() > max_frame_size_) {
    state_ = State::in_line;
    rest.remove_prefix(max_frame_size_);
    return line.substr(0, max_frame_size_);
  }
  if (line.size() == rest.size() && !is_end) return std::nullopt;
  state_ = State::between_records;
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  return line;
}

}  // namespace scribed::syslog
