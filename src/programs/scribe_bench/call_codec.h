#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "programs/scribe_bench/message_generator.h"

namespace scribed {

/// A whole Log() frame, as Thrift's generated client sends it.
std::string encode_log_call(std::span<const GeneratedMessage> messages);

std::string encode_lines(std::span<const GeneratedMessage> messages);

enum class LogReply : bool { ok, try_later };

/// Reads replies to Log() with the generated client, but only when one differs from the last.
class ReplyDecoder {
 public:
  static constexpr std::size_t max_frame_size = 512;

  /// Nothing while `received` is only the start of a frame. Throws if it is not one reply.
  std::optional<LogReply> decode(std::string_view received);

 private:
  std::string last_frame_;
  std::optional<LogReply> last_reply_;
};

}  // namespace scribed
