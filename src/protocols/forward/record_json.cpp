#include "protocols/forward/record_json.h"

#include <charconv>
#include <cmath>

#include "protocols/format/escaping.h"
#include "protocols/format/time_formatter.h"
#include "protocols/forward/forward_request.h"
#include "protocols/json/json_parser.h"

namespace scribed::forward {
namespace {

constexpr std::string_view record_description = "a record must be a map";

template <class Number>
void append_number(std::string& out, Number number) {
  constexpr std::size_t max_size = 32;
  append_bounded(out, max_size, [&](char* end) { return std::to_chars(end, end + max_size, number).ptr; });
}

}  // namespace

std::string_view RecordConverter::convert_to_json(MsgpackReader& reader, Arena& arena) {
  json_.clear();
  append_container(reader.read_token(Token::Type::map, record_description), reader, 0);
  return arena.copy(json_);
}

void RecordConverter::read_fields(MsgpackReader& reader, Arena& arena, std::vector<Attribute>& fields) {
  fields.clear();
  const std::uint64_t count = reader.read_token(Token::Type::map, record_description).number;
  while (fields.size() < std::min<std::uint64_t>(count, max_attribute_count + 2))
    fields.push_back({read_text(reader, arena), read_text(reader, arena)});
  reader.skip_values(2 * (count - fields.size()));
}

std::string_view RecordConverter::read_text(MsgpackReader& reader, Arena& arena) {
  const Token token = reader.read_token();
  if (token.type == Token::Type::string) return token.bytes;
  json_.clear();
  append_value(token, reader, 1);
  return arena.copy(json_);
}

void RecordConverter::append_value(const Token& token, MsgpackReader& reader, std::size_t depth) {
  using enum Token::Type;
  switch (token.type) {
    case string:
      return append_json_string(json_, token.bytes);
    case unsigned_integer:
      return append_number(json_, token.number);
    case signed_integer:
      return append_number(json_, static_cast<std::int64_t>(token.number));
    case array:
    case map:
      return append_container(token, reader, depth);
    case extension:
      return append_extension(token);
    case boolean:
      json_ += token.number != 0 ? "true" : "false";
      return;
    case real:
      if (std::isfinite(token.real)) return append_number(json_, token.real);
      [[fallthrough]];
    case nil:
      json_ += "null";
  }
}

void RecordConverter::append_container(const Token& token, MsgpackReader& reader, std::size_t depth) {
  if (depth >= max_nesting_depth) throw Error("nesting exceeds {} levels", max_nesting_depth);
  const bool is_map = token.type == Token::Type::map;
  json_ += is_map ? '{' : '[';
  for (std::uint64_t index = 0; index < token.number; ++index) {
    if (index > 0) json_ += ',';
    if (is_map) append_key(reader);
    append_value(reader.read_token(), reader, depth + 1);
  }
  json_ += is_map ? '}' : ']';
}

void RecordConverter::append_key(MsgpackReader& reader) {
  const Token key = reader.read_token();
  if (key.type == Token::Type::array || key.type == Token::Type::map)
    throw Error("a map key must not be an array or a map");
  const bool needs_quotes = key.type != Token::Type::string && key.type != Token::Type::extension;
  if (needs_quotes) json_ += '"';
  append_value(key, reader, 0);
  if (needs_quotes) json_ += '"';
  json_ += ':';
}

/// An EventTime in RFC 3339, and any other in base64.
void RecordConverter::append_extension(const Token& token) {
  json_ += '"';
  if (const auto time = get_event_time(token)) {
    json_ += TimeFormatter().format_rfc3339(*time);
  } else {
    append_bounded(json_, get_max_escaped_size(token.bytes.size()),
                   [&](char* end) { return put_base64(end, token.bytes); });
  }
  json_ += '"';
}

}  // namespace scribed::forward
