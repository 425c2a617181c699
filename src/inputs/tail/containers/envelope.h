#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "api/metadata.h"
#include "protocols/json/json_parser.h"

namespace scribed::tail {

enum class LogFormat : std::uint8_t { plain, cri, docker };

enum class OutputStream : std::uint8_t { standard_output, standard_error, unknown };

/// The content of one line of a container's log file.
struct Envelope {
  Timestamp time = 0;
  OutputStream stream = OutputStream::unknown;
  /// The container's line continues in the next envelope of this stream.
  bool is_partial = false;
  std::string_view text{};
};

class EnvelopeParser {
 public:
  /// `format` is cri or docker.
  explicit EnvelopeParser(LogFormat format) : format_(format) {}

  /// `line` has no terminator. The text points into it or into `arena`. Nothing if it is malformed.
  std::optional<Envelope> parse(std::string_view line, Arena& arena);

 private:
  std::optional<Envelope> parse_docker(std::string_view line, Arena& arena);

  LogFormat format_;
  JsonParser json_;
  std::vector<Attribute> fields_;
};

}  // namespace scribed::tail
