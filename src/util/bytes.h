#pragma once

// The primitives of every stored format: little-endian words, LEB128 numbers, length-prefixed strings.

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "util/error.h"

namespace scribed {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t max_varint_size = 10;

/// These write to memory that the caller has made large enough, and return the end.
inline char* put_varint(char* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) *out++ = static_cast<char>(value | 0x80U);
  *out++ = static_cast<char>(value);
  return out;
}

inline char* put_bytes(char* out, std::string_view bytes) {
  if (!bytes.empty()) std::memcpy(out, bytes.data(), bytes.size());
  return out + bytes.size();
}

inline char* put_string(char* out, std::string_view bytes) {
  return put_bytes(put_varint(out, bytes.size()), bytes);
}

template <class Word>
char* put_word(char* out, Word value) {
  std::memcpy(out, &value, sizeof value);
  return out + sizeof value;
}

class ByteWriter {
 public:
  ByteWriter& varint(std::uint64_t value) {
    char buffer[max_varint_size];
    return raw({buffer, put_varint(buffer, value)});
  }
  template <class Word>
  ByteWriter& word(Word value) {
    char buffer[sizeof value];
    return raw({buffer, put_word(buffer, value)});
  }
  ByteWriter& string(std::string_view bytes) { return varint(bytes.size()).raw(bytes); }
  ByteWriter& raw(std::string_view bytes) {
    bytes_.append(bytes);
    return *this;
  }

  std::size_t size() const { return bytes_.size(); }
  std::string take() { return std::exchange(bytes_, {}); }

 private:
  std::string bytes_;
};

/// Throws Error instead of reading past the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = word<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    malformed();
  }
  template <class Word>
  Word word() {
    Word value;
    std::memcpy(&value, raw(sizeof value).data(), sizeof value);
    return value;
  }
  std::string_view string() { return raw(varint()); }
  std::string_view raw(std::size_t size) {
    if (size > rest_.size()) malformed();
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] static void malformed() { throw Error("malformed record"); }

  std::string_view rest_;
};

}  // namespace scribed
