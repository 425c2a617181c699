#include "protocols/forward/msgpack.h"

extern "C" {
#include <mpack.h>
}
#undef bool  // mpack.h defines it as unsigned

#include <array>

#include "util/error.h"

namespace scribed::forward {
namespace {

bool has_payload(const mpack_token_t& token) {
  return token.type == MPACK_TOKEN_STR || token.type == MPACK_TOKEN_BIN || token.type == MPACK_TOKEN_EXT;
}

bool read_any_token_header(std::string_view& rest, mpack_token_t& token) {
  mpack_tokbuf_t state{.pending_tok = {.type = MPACK_TOKEN_NIL}};
  const char* data = rest.data();
  std::size_t size = rest.size();
  const int status = mpack_read(&state, &data, &size, &token);
  if (status == MPACK_ERROR)
    throw Error("invalid MessagePack: byte 0x{:02x} is no type", static_cast<unsigned char>(rest[0]));
  if (status == MPACK_OK) rest = {data, size};
  return status == MPACK_OK;
}

/// Removes a token, without its payload, from `rest`. False if it is incomplete. Short strings, maps and
/// arrays are most of the tokens, and a call into the library for each doubled the time for a record.
[[gnu::always_inline]] inline bool read_token_header(std::string_view& rest, mpack_token_t& token) {
  constexpr unsigned fixmap = 0x80;
  constexpr unsigned fixarray = 0x90;
  constexpr unsigned fixstr = 0xa0;
  constexpr unsigned nil = 0xc0;
  constexpr unsigned str8 = 0xd9;
  if (rest.empty()) return false;
  const unsigned type = static_cast<unsigned char>(rest[0]);
  const auto set_token = [&](mpack_token_type_t token_type, unsigned length, std::size_t header_size) {
    token.type = token_type;
    token.length = length;
    rest.remove_prefix(header_size);
    return true;
  };
  if (type >= fixstr && type < nil) return set_token(MPACK_TOKEN_STR, type - fixstr, 1);
  if (type >= fixarray && type < fixstr) return set_token(MPACK_TOKEN_ARRAY, type - fixarray, 1);
  if (type >= fixmap && type < fixarray) return set_token(MPACK_TOKEN_MAP, type - fixmap, 1);
  if (type == str8 && rest.size() > 1)
    return set_token(MPACK_TOKEN_STR, static_cast<unsigned char>(rest[1]), 2);
  return read_any_token_header(rest, token);
}

std::uint64_t get_child_count(const mpack_token_t& token) {
  if (token.type == MPACK_TOKEN_MAP) return 2 * std::uint64_t{token.length};
  return token.type == MPACK_TOKEN_ARRAY ? token.length : 0;
}

void append_token(std::string& out, const mpack_token_t& token) {
  std::array<char, MPACK_MAX_TOKEN_LEN> buffer{};
  mpack_tokbuf_t state{.pending_tok = {.type = MPACK_TOKEN_NIL}};
  char* end = buffer.data();
  std::size_t free_size = buffer.size();
  mpack_write(&state, &end, &free_size, &token);
  out.append(buffer.data(), end);
}

}  // namespace

Token MsgpackReader::read_token() {
  using enum Token::Type;
  mpack_token_t token{.type = MPACK_TOKEN_NIL};
  if (!read_token_header(rest_, token) || (has_payload(token) && token.length > rest_.size()))
    throw Error("invalid MessagePack: a value is truncated");
  const std::string_view payload = rest_.substr(0, has_payload(token) ? token.length : 0);
  rest_.remove_prefix(payload.size());
  switch (token.type) {
    case MPACK_TOKEN_STR:
    case MPACK_TOKEN_BIN:
      return {.type = string, .bytes = payload};
    case MPACK_TOKEN_EXT:
      return {.type = extension, .number = static_cast<std::uint64_t>(token.data.ext_type), .bytes = payload};
    case MPACK_TOKEN_ARRAY:
      return {array, token.length};
    case MPACK_TOKEN_MAP:
      return {map, token.length};
    case MPACK_TOKEN_BOOLEAN:
      return {boolean, token.data.value.lo};
    case MPACK_TOKEN_UINT:
      return {unsigned_integer, mpack_unpack_uint(token)};
    case MPACK_TOKEN_SINT:
      return {signed_integer, static_cast<std::uint64_t>(mpack_unpack_sint(token))};
    case MPACK_TOKEN_FLOAT:
      return {.type = real, .real = mpack_unpack_float_fast(token)};
    default:
      return {};
  }
}

Token MsgpackReader::read_token(Token::Type type, std::string_view description) {
  const Token token = read_token();
  if (token.type != type) throw Error("{}", description);
  return token;
}

void MsgpackReader::skip_values(std::uint64_t count) {
  for (; count > 0; --count) count += read_token().get_child_count();
}

std::optional<ScannedValue> ValueScanner::scan(std::string_view bytes) {
  for (std::string_view rest = bytes.substr(offset_); pending_count_ > 0;
       offset_ = bytes.size() - rest.size()) {
    if (pending_count_ == 1 && last_child_offset_ == 0) last_child_offset_ = offset_;
    mpack_token_t token{.type = MPACK_TOKEN_NIL};
    const bool has_header = read_token_header(rest, token);
    const std::size_t payload_size = has_header && has_payload(token) ? token.length : 0;
    if (!has_header || payload_size > rest.size()) {
      // Each further value takes at least a byte.
      min_size_ =
          bytes.size() - rest.size() + (has_header ? payload_size : rest.size() + 1) + pending_count_ - 1;
      return std::nullopt;
    }
    rest.remove_prefix(payload_size);
    pending_count_ += get_child_count(token) - 1;
  }
  const ScannedValue value{bytes.substr(0, offset_), last_child_offset_};
  *this = {};
  return value;
}

MsgpackWriter& MsgpackWriter::write_array(std::uint32_t size) {
  append_token(bytes_, mpack_pack_array(size));
  return *this;
}

MsgpackWriter& MsgpackWriter::write_map(std::uint32_t size) {
  append_token(bytes_, mpack_pack_map(size));
  return *this;
}

MsgpackWriter& MsgpackWriter::write_string(std::string_view text) {
  append_token(bytes_, mpack_pack_str(static_cast<mpack_uint32_t>(text.size())));
  bytes_ += text;
  return *this;
}

MsgpackWriter& MsgpackWriter::write_boolean(bool value) {
  append_token(bytes_, mpack_pack_boolean(value ? 1 : 0));
  return *this;
}

MsgpackWriter& MsgpackWriter::write_unsigned(std::uint64_t value) {
  append_token(bytes_, mpack_pack_uint(value));
  return *this;
}

}  // namespace scribed::forward
