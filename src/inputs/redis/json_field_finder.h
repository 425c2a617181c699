#pragma once

#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parser.hpp>
#include <optional>
#include <string_view>

namespace scribed::redis {

/// Reads one string of a JSON object without validating the rest.
///
/// JSON parsers reject a whole document for a NaN, a lone surrogate, a raw control character or a missing
/// end. So this follows only quotes, colons and brackets, and gives the parser just the strings on the path.
class JsonFieldFinder {
 public:
  JsonFieldFinder();

  /// The string at `path`, or empty if there is none. It is valid until the next call, and while `document`
  /// is. A dot in `path` leads into an object, unless the rest of the path is a name as it stands. Of
  /// repeated names the last counts.
  std::string_view find_string(std::string_view document, std::string_view path);

 private:
  class Tokenizer;

  /// Consumes an object after its opening brace. Returns the token at `path`, or empty.
  std::string_view find_token(Tokenizer& tokens, std::string_view path);
  /// The value of a string token, or empty if it has an invalid escape sequence. Valid until the next call.
  std::string_view decode_string(std::string_view token);

  std::array<unsigned char, 16 * 1024> buffer_;
  boost::json::monotonic_resource memory_{buffer_.data(), buffer_.size()};
  boost::json::parser parser_;
  std::optional<boost::json::value> decoded_;
};

}  // namespace scribed::redis
