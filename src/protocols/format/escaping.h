#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace scribed {

bool is_valid_utf8(std::string_view bytes);

/// Without a final LF or CRLF.
inline std::string_view strip_line_terminator(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
  return text;
}

/// Appends `bytes` as a JSON string, with its quotes. A byte that is not part of valid UTF-8 becomes the text
/// \xNN, so the result is always valid JSON.
void append_json_string(std::string& out, std::string_view bytes);

/// Appends `bytes` with every control character but tab replaced by \n, \r or \xNN.
void append_single_line(std::string& out, std::string_view bytes);

/// The capacity that the put functions below need for `size` bytes of input.
constexpr std::size_t get_max_escaped_size(std::size_t size) { return 6 * size + 16; }

/// These return the end of what they wrote. put_json_escaped() writes no quotes, and requires valid UTF-8 or
/// a slice of it.
char* put_json_escaped(char* out, std::string_view text);
char* put_single_line(char* out, std::string_view bytes);
char* put_base64(char* out, std::string_view bytes);

/// Appends what `put` writes at its char* argument, which is at most `max_size` bytes. `put` returns the end.
template <class Put>
void append_bounded(std::string& out, std::size_t max_size, const Put& put) {
  const std::size_t size = out.size();
  out.resize_and_overwrite(size + max_size, [&](char* data, std::size_t) { return put(data + size) - data; });
}

}  // namespace scribed
