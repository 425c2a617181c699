#pragma once

// Log() in Thrift's binary protocol, by hand, so that entries are sliced from the frame instead of copied.
// All other methods use generated code, on frames that check_message() has passed.
// A *frame* here is without its length. Bytes that are no valid call make these throw Error.

#include <optional>
#include <string>
#include <vector>

#include "api/message.h"

namespace scribed {

inline constexpr std::size_t frame_length_size = 4;

/// Reads the length that precedes a frame. Throws if it is none, or above `limit`.
std::size_t read_frame_length(std::string_view bytes, std::size_t limit);

/// The frame with its length before it.
std::string with_length(std::string_view frame);

struct CallHeader {
  std::string_view method;
  std::int32_t sequence = 0;
  bool is_strict = false;  // has a version, as opposed to old-style
  std::string_view arguments;
};

CallHeader read_call_header(std::string_view frame);

/// Makes sure that no length or count exceeds the frame, and that nesting is shallow.
void check_message(std::string_view frame);

struct LogArguments {
  /// Those from another scribed have their time and metadata, and all others have none.
  std::vector<Entry> entries;
  std::optional<Positions> positions;
};

/// `max_frame_size` also limits the memory of the entries, and the size of their metadata, counted for each
/// of them.
LogArguments read_log_arguments(std::string_view arguments, std::size_t max_frame_size);

/// These return a frame with its length. A reply is in the style of its request.
std::string write_log_reply(bool is_strict, std::int32_t sequence, bool ok);
std::string write_log_call(std::int32_t sequence, std::span<const Message> messages,
                           std::optional<StreamId> stream);

/// About what a message adds to a call.
inline std::size_t size_in_call(const Message& message) {
  return 17 + message.category.size() + message.text.size() + message.metadata.get_bytes().size();
}

/// True for OK, false for TRY_LATER.
bool read_log_reply(std::string_view frame, std::int32_t sequence);

}  // namespace scribed
