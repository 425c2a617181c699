#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "api/metadata.h"

namespace simdjson::dom {
class parser;
}

namespace scribed {

/// Of arrays and objects, in JSON and in the formats that are converted to it.
inline constexpr std::size_t max_nesting_depth = 64;

/// About how much memory simdjson uses for each byte of a document.
inline constexpr std::size_t json_parser_memory_factor = 8;

/// Parses one JSON value at a time. Its buffers grow with the largest value.
class JsonParser {
 public:
  JsonParser();
  JsonParser(JsonParser&&) noexcept;
  JsonParser& operator=(JsonParser&&) noexcept;
  ~JsonParser();

  /// Throws an Error that names the cause, unless `text` is one valid value in UTF-8.
  void validate(std::string_view text);

  /// Replaces `fields` with the members of `text`, copied to `arena`. A value is the content of a string, or
  /// else JSON text. False if `text` is not a valid object, or has a number that does not fit in 64 bits.
  bool read_fields(std::string_view text, Arena& arena, std::vector<Attribute>& fields);

 private:
  std::unique_ptr<simdjson::dom::parser> parser_;
};

}  // namespace scribed
