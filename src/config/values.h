#pragma once

// The spellings of values in scribe.conf. Each function returns nothing for text that has no meaning.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/clock.h"

namespace scribed {

std::optional<bool> parse_flag(std::string_view text);

/// Decimal or 0x hex.
std::optional<std::int64_t> parse_number(std::string_view text);

/// Bytes, or with a unit: k, M, G, T and kB … are powers of 1000; KiB … are powers of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// A count of `unit`, or with a unit of its own: ms, s, m, h, d, w.
std::optional<Duration> parse_duration(std::string_view text, Duration unit);

/// Words up to a '#'. A word in single or double quotes may hold spaces and '#'.
std::optional<std::vector<std::string>> parse_words(std::string_view raw);

/// The text between an opening quote and the first like it that only a comment follows.
std::optional<std::string> parse_quoted(std::string_view raw);

}  // namespace scribed
