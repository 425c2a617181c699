#include "protocols/detection/protocol_detection.h"

#include <algorithm>
#include <array>
#include <utility>

#include "util/error.h"

namespace scribed {
namespace {

using namespace std::string_view_literals;

/// In the order of the enum.
constexpr std::array protocol_names{"unknown"sv,         "TLS"sv,     "HTTP/1.1"sv, "HTTP/2 or gRPC"sv,
                                    "Scribe's Thrift"sv, "Forward"sv, "syslog"sv};

bool starts_syslog_record(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t length_size = bytes.find_first_not_of(digits);
  if (length_size > 0 && length_size < 10 && bytes[length_size] == ' ') bytes.remove_prefix(length_size + 1);
  const std::size_t end = bytes.find_first_not_of(digits, 1);
  return bytes.starts_with('<') && end >= 2 && end <= 4 && bytes[end] == '>';
}

}  // namespace

Protocol detect_protocol(std::string_view bytes) {
  constexpr std::array methods{"GET /"sv, "POST /"sv, "PUT /"sv, "HEAD /"sv, "OPTIONS /"sv};
  if (bytes.size() < 2) return Protocol::unknown;
  if (bytes.starts_with("\x16\x03")) return Protocol::tls;
  if (bytes.starts_with("PRI * HTTP/2")) return Protocol::http2;
  if (std::ranges::any_of(methods, [&](std::string_view method) { return bytes.starts_with(method); }))
    return Protocol::http;
  // After the frame length: the strict version word, or the length of the method name.
  if (bytes.size() > 4 && bytes[0] >= 0 && bytes[0] < '\t' &&
      (bytes.substr(4).starts_with("\x80\x01") || bytes.substr(4).starts_with("\0\0\0\3Log"sv)))
    return Protocol::thrift;
  // An array of 2 to 4 elements, of which the first is a string.
  const auto first = static_cast<unsigned char>(bytes[0]);
  const auto second = static_cast<unsigned char>(bytes[1]);
  if (first >= 0x92 && first <= 0x94 && ((second >= 0xa1 && second <= 0xbf) || second == 0xd9))
    return Protocol::forward;
  return starts_syslog_record(bytes) ? Protocol::syslog : Protocol::unknown;
}

void check_protocol(std::string_view bytes, Protocol expected) {
  const Protocol actual = detect_protocol(bytes);
  if (actual == Protocol::unknown || actual == expected) return;
  throw Error("wrong protocol: it sends {}, and this port expects {}{}",
              protocol_names.at(std::to_underlying(actual)), protocol_names.at(std::to_underlying(expected)),
              actual == Protocol::tls ? " without TLS" : "");
}

}  // namespace scribed
