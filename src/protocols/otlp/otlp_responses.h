#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace scribed::otlp {

enum class Encoding : std::uint8_t { protobuf, json };

std::string_view get_content_type(Encoding encoding);

/// An ExportLogsServiceResponse, which is a partial success if `rejected_count` is not 0.
std::string encode_response(Encoding encoding, std::size_t rejected_count, std::string_view error_message);

/// A google.rpc.Status, which is the body of every failure. `message` is valid UTF-8.
std::string encode_status(Encoding encoding, std::string_view message);

}  // namespace scribed::otlp
