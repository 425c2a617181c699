#include "protocols/format/escaping.h"

#include <openssl/evp.h>
#include <simdjson.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cstdint>
#include <cstring>

#include "util/byte_vector.h"
#include "util/bytes.h"

namespace scribed {
namespace {

constexpr auto vector_size = static_cast<std::ptrdiff_t>(byte_vector_size);

char* put_hex_byte(char* out, unsigned char byte) {
  constexpr std::string_view digits = "0123456789abcdef";
  return put_word(put_word(out, digits[byte >> 4U]), digits[byte & 15U]);
}

// match() takes a byte or a ByteVector, and is nonzero where put_escape() is needed.
struct JsonEscapes {
  static auto match(auto bytes) { return (bytes < 0x20) | (bytes == '"') | (bytes == '\\'); }

  static char* put_escape(char* out, unsigned char byte) {
    *out++ = '\\';
    if (byte >= 0x20) return put_word(out, byte);
    if (byte == '\n') return put_word(out, 'n');
    if (byte == '\r') return put_word(out, 'r');
    if (byte == '\t') return put_word(out, 't');
    return put_hex_byte(put_bytes(out, "u00"), byte);
  }
};

struct SingleLineEscapes {
  static auto match(auto bytes) { return ((bytes < 0x20) & (bytes != '\t')) | (bytes == 0x7f); }

  static char* put_escape(char* out, unsigned char byte) {
    *out++ = '\\';
    if (byte == '\n') return put_word(out, 'n');
    if (byte == '\r') return put_word(out, 'r');
    return put_hex_byte(put_word(out, 'x'), byte);
  }
};

/// The index of the first byte that needs an escape, or `vector_size`.
template <class Escapes>
std::ptrdiff_t find_first_match(ByteVector bytes) {
  return static_cast<std::ptrdiff_t>(find_first_set_byte(Escapes::match(bytes)));
}

template <class Escapes>
char* put_escaped(char* out, std::string_view text) {
  const char* in = text.data();
  const char* const end = in + text.size();
  while (end - in >= vector_size) {
    const ByteVector bytes = load_byte_vector(in);
    std::memcpy(out, &bytes, sizeof bytes);
    const std::ptrdiff_t count = find_first_match<Escapes>(bytes);
    in += count;
    out += count;
    if (count != vector_size) out = Escapes::put_escape(out, *in++);
  }
  // The last vector overlaps bytes that are already written, which were copied unchanged if it has no match.
  if (std::ssize(text) >= vector_size) {
    if (const ByteVector bytes = load_byte_vector(end - vector_size);
        find_first_match<Escapes>(bytes) == vector_size) {
      out += end - in;
      std::memcpy(out - vector_size, &bytes, sizeof bytes);
      return out;
    }
  }
  for (; in != end; ++in) {
    const auto byte = static_cast<unsigned char>(*in);
    out = Escapes::match(byte) != 0 ? Escapes::put_escape(out, byte) : put_word(out, byte);
  }
  return out;
}

char* put_json_with_invalid_utf8(char* out, std::string_view bytes) {
  namespace utf = boost::locale::utf;
  for (const char* in = bytes.begin(); in != bytes.end();) {
    const char* next = in;
    const utf::code_point code = utf::utf_traits<char>::decode(next, bytes.end());
    if (code == utf::illegal || code == utf::incomplete) {
      out = put_hex_byte(put_bytes(out, R"(\\x)"), *in++);
    } else {
      out = put_json_escaped(out, {in, next});
      in = next;
    }
  }
  return out;
}

}  // namespace

bool is_valid_utf8(std::string_view bytes) {
  // For a short text, such as a name, the call costs more than the check.
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  return (std::ssize(bytes) < vector_size && std::ranges::all_of(bytes, is_ascii)) ||
         simdjson::validate_utf8(bytes);
}

char* put_json_escaped(char* out, std::string_view text) { return put_escaped<JsonEscapes>(out, text); }

char* put_single_line(char* out, std::string_view bytes) {
  return put_escaped<SingleLineEscapes>(out, bytes);
}

char* put_base64(char* out, std::string_view bytes) {
  return out + EVP_EncodeBlock(reinterpret_cast<unsigned char*>(out),
                               reinterpret_cast<const unsigned char*>(bytes.data()),
                               static_cast<int>(bytes.size()));
}

void append_json_string(std::string& out, std::string_view bytes) {
  append_bounded(out, get_max_escaped_size(bytes.size()), [&](char* end) {
    end = put_word(end, '"');
    end = is_valid_utf8(bytes) ? put_json_escaped(end, bytes) : put_json_with_invalid_utf8(end, bytes);
    return put_word(end, '"');
  });
}

void append_single_line(std::string& out, std::string_view bytes) {
  append_bounded(out, get_max_escaped_size(bytes.size()),
                 [&](char* end) { return put_single_line(end, bytes); });
}

}  // namespace scribed
