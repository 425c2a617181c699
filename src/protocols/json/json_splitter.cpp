#include "protocols/json/json_splitter.h"

#include <algorithm>
#include <utility>

#include "util/error.h"

namespace scribed {
namespace {

/// The index of the quote that closes the string at `start`, or the size of `text`.
std::size_t find_closing_quote(std::string_view text, std::size_t start) {
  for (std::size_t index = start; (index = text.find('"', index + 1)) != std::string_view::npos;) {
    std::size_t backslash_count = 0;
    while (text[index - backslash_count - 1] == '\\') ++backslash_count;
    if (backslash_count % 2 == 0) return index;
  }
  return text.size();
}

/// The size of the value that `text` starts with; at least 1.
std::size_t get_value_size(std::string_view text) {
  if (text[0] != '{' && text[0] != '[' && text[0] != '"')
    return std::min(text.find_first_of(" \t\r\n,[]{}\"", 1), text.size());
  std::size_t depth = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    if (character == '"') index = find_closing_quote(text, index);
    if (character == '{' || character == '[') ++depth;
    if (character == '}' || character == ']') --depth;
    if (depth == 0) return std::min(index + 1, text.size());
  }
  return text.size();
}

}  // namespace

JsonSplitter::JsonSplitter(std::string_view text) : rest_(text) {
  if (consume('[')) state_ = State::array_start;
}

std::optional<std::string_view> JsonSplitter::read_value() {
  if (state_ != State::sequence) {
    if (consume(']')) {
      state_ = State::sequence;
      if (!rest_.empty()) throw Error("{} bytes follow the end of the array", rest_.size());
      return std::nullopt;
    }
    const bool is_separated = std::exchange(state_, State::array) == State::array_start || consume(',');
    if (rest_.empty()) throw Error("the array is not closed");
    if (!is_separated) throw Error("expected ',' or ']' before it");
  }
  skip_whitespace();
  if (rest_.empty()) return std::nullopt;
  const std::string_view value = rest_.substr(0, get_value_size(rest_));
  rest_.remove_prefix(value.size());
  return value;
}

void JsonSplitter::skip_whitespace() {
  while (!rest_.empty() && (rest_[0] == ' ' || rest_[0] == '\n' || rest_[0] == '\r' || rest_[0] == '\t'))
    rest_.remove_prefix(1);
}

bool JsonSplitter::consume(char character) {
  skip_whitespace();
  if (!rest_.starts_with(character)) return false;
  rest_.remove_prefix(1);
  skip_whitespace();
  return true;
}

}  // namespace scribed
