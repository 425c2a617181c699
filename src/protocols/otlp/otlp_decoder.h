#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "api/metadata.h"

namespace scribed::otlp {

/// Its strings point into the request, the arena or static storage. Values other than strings are JSON text.
struct LogRecord {
  /// The event's time, or else when it was observed, or else 0.
  Timestamp time = 0;
  std::string_view body{};
  /// The resource's `service.name` and `host.name`, or empty.
  std::string_view service_name{};
  std::string_view host_name{};
  /// In order of precedence: the record's own; `severity`, `trace_id`, `span_id` and `event_name`; `scope`;
  /// the resource's. It has at most a few times `max_attribute_count`, and is valid during the callback.
  std::span<const Attribute> attributes{};
};

/// Calls `on_record` for each record of an ExportLogsServiceRequest in protobuf. Throws Error if it is
/// malformed.
void decode_request(std::string_view request, Arena& arena,
                    const std::function<void(const LogRecord&)>& on_record);

}  // namespace scribed::otlp
