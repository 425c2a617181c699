#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace scribed {

/// Nanoseconds of Unix time, for a text such as 2027-01-10T08:09:23.5+01:00. The offset may lack its colon.
/// Nothing if `text` is anything else, or its year is outside 1970 to 2261.
std::optional<std::int64_t> parse_rfc3339(std::string_view text);

}  // namespace scribed
