#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <string>
#include <vector>

namespace scribed {

inline constexpr int exit_alive = 2;  // as in Scribe; init scripts depend on it
inline constexpr int exit_failed = 3;

enum class Format { text, json };

/// On one line.
void print_json(const boost::json::value& value);

/// A message on one line. As text, it is "CATEGORY<tab>TEXT" with control bytes escaped. As JSON it is exact:
/// what is not UTF-8 goes under a key that ends in _base64. `size` is the whole, if `text` may be cut.
void print_message(std::string_view category, std::string_view text, Format format,
                   std::optional<std::size_t> size = {});

/// JSON from the server.
boost::json::value parse_reply(std::string_view text);

/// A member of an object from the server, made printable. Empty or 0 if it is missing.
std::string text_at(const boost::json::value& object, std::string_view key);
std::uint64_t number_at(const boost::json::value& object, std::string_view key);

/// A line for a store of the server's, and for each one below it.
std::vector<std::string> draw_tree(const boost::json::value& store);

}  // namespace scribed
