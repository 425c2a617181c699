#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "api/message.h"

namespace scribed::otlp_export {

/// Appends an ExportLogsServiceRequest to `body`, with as many of `messages` as fit into `max_size` bytes and
/// at least one. Returns their number. Consecutive messages of one category and host share a resource.
std::size_t encode_logs_request(std::span<const Message> messages, std::size_t max_size, std::string& body);

struct PartialSuccess {
  std::int64_t rejected_count = 0;
  std::string_view error_message{};
};

/// Reads an ExportLogsServiceResponse. A body that is not one counts as complete success, since some servers
/// answer with JSON or text.
PartialSuccess parse_logs_response(std::string_view body);

}  // namespace scribed::otlp_export
