#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>

#include "api/metadata.h"

namespace scribed {

/// Formats timestamps in UTC, and caches the last result. A result is valid until the next call.
class TimeFormatter {
 public:
  static constexpr std::size_t rfc3339_size = 30;

  /// As in 2027-01-10T08:09:23.123456789Z. The width is fixed, so the texts sort by time.
  std::string_view format_rfc3339(Timestamp time) {
    if (time != time_ || text_[0] == '\0') update_text(time);
    return {text_.data(), text_.size()};
  }

  /// As in 2027-01-10.
  std::string_view format_date(Timestamp time) { return format_rfc3339(time).substr(0, 10); }

 private:
  void update_text(Timestamp time);

  Timestamp time_ = 0;
  std::int64_t second_ = std::numeric_limits<std::int64_t>::min();
  std::array<char, rfc3339_size> text_{};
};

}  // namespace scribed
