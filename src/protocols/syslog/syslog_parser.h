#pragma once

#include <string_view>
#include <vector>

#include "api/metadata.h"

namespace scribed::syslog {

/// Its views point into the parsed bytes, the arena or static storage.
struct Record {
  /// 0 unless the header has an RFC 3339 time. That of RFC 3164 has no year and no zone.
  Timestamp time = 0;
  std::string_view host{};
  /// What follows the header and the structured data.
  std::string_view text{};
  /// Those present of `app`, `pid`, `facility`, `severity` and `msgid`, and `SD-ID.NAME` for each parameter.
  std::vector<Attribute> attributes{};
};

/// Parses RFC 5424, or else RFC 3164, of which only the priority is required. False if `bytes` has no valid
/// priority, or is RFC 5424 with a malformed header. `record` is reused to spare allocations.
bool parse_record(std::string_view bytes, Arena& arena, Record& record);

/// Such as "daemon" and "warning". Empty if `code` is out of range.
std::string_view get_facility_name(unsigned code);
std::string_view get_severity_name(unsigned code);

}  // namespace scribed::syslog
