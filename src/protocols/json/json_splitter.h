#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace scribed {

/// Finds the values of a JSON text without parsing them, so that each keeps its exact bytes. The text is a
/// sequence of values. If it starts with an array, it must be that one array, and its elements are the
/// values.
class JsonSplitter {
 public:
  explicit JsonSplitter(std::string_view text);

  /// The next value, which may be invalid; nothing at the end. Throws Error if the enclosing array is.
  std::optional<std::string_view> read_value();

 private:
  enum class State : std::uint8_t { sequence, array_start, array };

  void skip_whitespace();
  bool consume(char character);

  std::string_view rest_;
  State state_ = State::sequence;
};

}  // namespace scribed
