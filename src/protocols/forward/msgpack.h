#pragma once

// MessagePack, on libmpack's tokenizer. No object tree is built, so a length that a sender claims costs no
// memory.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace scribed::forward {

struct Token {
  /// `string` also stands for binary data, which senders use for text too.
  enum class Type : std::uint8_t {
    nil,
    boolean,
    unsigned_integer,
    signed_integer,
    real,
    string,
    extension,
    array,
    map
  };

  Type type = Type::nil;
  /// A boolean, an integer's bits, an extension's type, or the size of an array or map.
  std::uint64_t number = 0;
  double real = 0;
  /// Of a string or an extension.
  std::string_view bytes{};

  /// How many values follow as its content.
  std::uint64_t get_child_count() const {
    if (type == Type::map) return 2 * number;
    return type == Type::array ? number : 0;
  }
};

/// Its methods throw Error if the bytes are invalid or end early.
class MsgpackReader {
 public:
  explicit MsgpackReader(std::string_view bytes) : rest_(bytes) {}

  Token read_token();
  /// `description` is for the error if it has another type, as in "the tag must be a string".
  Token read_token(Token::Type type, std::string_view description);
  void skip_values(std::uint64_t count);

  std::string_view get_rest() const { return rest_; }

 private:
  std::string_view rest_;
};

struct ScannedValue {
  std::string_view bytes;
  /// For an array that is not empty: where its last element starts.
  std::size_t last_child_offset;
};

/// Finds the end of a value that arrives in parts, and reads each byte once.
class ValueScanner {
 public:
  /// `bytes` starts with the value, and includes the bytes of earlier calls. Returns it once it is
  /// complete, and is then ready for the next. Throws Error if it is invalid.
  std::optional<ScannedValue> scan(std::string_view bytes);

  /// After a scan() without a result: a lower bound for the value's size.
  std::uint64_t get_min_size() const { return min_size_; }

 private:
  std::size_t offset_ = 0;
  std::size_t last_child_offset_ = 0;
  std::uint64_t pending_count_ = 1;
  std::uint64_t min_size_ = 0;
};

class MsgpackWriter {
 public:
  MsgpackWriter& write_array(std::uint32_t size);
  MsgpackWriter& write_map(std::uint32_t size);
  MsgpackWriter& write_string(std::string_view text);
  MsgpackWriter& write_boolean(bool value);
  MsgpackWriter& write_unsigned(std::uint64_t value);

  const std::string& get_bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace scribed::forward
