#pragma once

#include <cstdint>
#include <string_view>

namespace scribed {

enum class Protocol : std::uint8_t { unknown, tls, http, http2, thrift, forward, syslog };

/// Recognizes a protocol by the first bytes of a connection.
Protocol detect_protocol(std::string_view bytes);

/// Throws an Error that names both protocols if `bytes` start a known one other than `expected`.
void check_protocol(std::string_view bytes, Protocol expected);

}  // namespace scribed
