#pragma once

// Fluent's Forward protocol, version 1. The functions throw Error for invalid bytes.

#include <optional>
#include <string_view>

#include "api/metadata.h"
#include "protocols/compression/decompressor.h"
#include "protocols/forward/msgpack.h"

namespace scribed::forward {

/// One top-level value, in any of the four modes.
struct Request {
  std::string_view tag{};
  /// In Message mode, a time and a record. Otherwise a sequence of [time, record], which may be compressed.
  std::string_view events{};
  bool is_message_mode = false;
  CompressionFormat compression = CompressionFormat::none;
  /// The `chunk` option, which asks for an acknowledgement.
  std::optional<std::string_view> chunk_id{};
};

/// Nothing if `value` is nil, which is a heartbeat.
std::optional<Request> parse_request(const ScannedValue& value);

/// Reads an event up to its record, which is then the next value of `reader`. Returns its time, or 0.
Timestamp read_event_header(MsgpackReader& reader, bool is_message_mode);

/// Nothing unless `token` is an EventTime extension.
std::optional<Timestamp> get_event_time(const Token& token);

std::string encode_ack(std::string_view chunk_id);

}  // namespace scribed::forward
