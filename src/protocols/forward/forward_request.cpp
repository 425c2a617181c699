#include "protocols/forward/forward_request.h"

#include <bit>

namespace scribed::forward {
namespace {

constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

Timestamp to_event_time(const Token& token) {
  // A later time overflows a Timestamp. It is usually in milliseconds by mistake, and counts as unknown.
  constexpr std::uint64_t max_seconds = 9'000'000'000;
  if (const auto time = get_event_time(token)) return *time;
  if (token.type == Token::Type::unsigned_integer)
    return token.number < max_seconds ? static_cast<Timestamp>(token.number) * nanoseconds_per_second : 0;
  if (token.type == Token::Type::real)
    return token.real > 0 && token.real < max_seconds
               ? static_cast<Timestamp>(token.real * nanoseconds_per_second)
               : 0;
  if (token.type == Token::Type::nil || token.type == Token::Type::signed_integer) return 0;
  throw Error("an event's time must be a number or an EventTime");
}

CompressionFormat parse_compression(std::string_view name) {
  if (name == "gzip") return CompressionFormat::gzip;
  if (name == "zstd") return CompressionFormat::zstd;
  if (name != "text") throw Error("the option 'compressed' must be gzip, zstd or text");
  return CompressionFormat::none;
}

void read_options(MsgpackReader reader, Request& request) {
  const Token options = reader.read_token();
  if (options.type == Token::Type::nil) return;
  if (options.type != Token::Type::map) throw Error("the options must be a map");
  for (std::uint64_t index = 0; index < options.number; ++index) {
    const std::string_view name =
        reader.read_token(Token::Type::string, "an option's name must be a string").bytes;
    const Token value = reader.read_token();
    reader.skip_values(value.get_child_count());
    if (name == "compressed") request.compression = parse_compression(value.bytes);
    if (name == "fluent_signal" && value.number != 0)
      throw Error("it sends metrics or traces; only logs are accepted");
    if (name != "chunk") continue;
    constexpr std::size_t max_chunk_id_size = 1024;
    if (value.type != Token::Type::string || value.bytes.size() > max_chunk_id_size)
      throw Error("the option 'chunk' must be a string of at most {} bytes", max_chunk_id_size);
    request.chunk_id = value.bytes;
  }
}

}  // namespace

std::optional<Request> parse_request(const ScannedValue& value) {
  MsgpackReader reader(value.bytes);
  const Token array = reader.read_token();
  if (array.type == Token::Type::nil) return std::nullopt;
  if (array.type != Token::Type::array || array.number < 2 || array.number > 4)
    throw Error("a Forward request must be a MessagePack array of 2 to 4 values");
  Request request{reader.read_token(Token::Type::string, "the tag must be a string").bytes};

  const char* start = reader.get_rest().data();
  const Token second = reader.read_token();
  const bool is_packed = second.type == Token::Type::string;
  request.is_message_mode = !is_packed && second.type != Token::Type::array;
  const std::uint64_t required_count = request.is_message_mode ? 3 : 2;
  if (array.number != required_count && array.number != required_count + 1)
    throw Error("a request in this mode has {} or {} values, not {}", required_count, required_count + 1,
                array.number);
  if (!request.is_message_mode) start = reader.get_rest().data();
  const bool has_options = array.number > required_count;
  const std::string_view options =
      value.bytes.substr(has_options ? value.last_child_offset : value.bytes.size());
  request.events = is_packed ? second.bytes : std::string_view(start, options.data());
  if (has_options) read_options(MsgpackReader(options), request);
  if (!is_packed) request.compression = CompressionFormat::none;
  return request;
}

Timestamp read_event_header(MsgpackReader& reader, bool is_message_mode) {
  if (is_message_mode) return to_event_time(reader.read_token());
  constexpr std::string_view description = "an event must be [time, record]";
  if (reader.read_token(Token::Type::array, description).number != 2) throw Error("{}", description);
  const Token first = reader.read_token();
  if (first.type != Token::Type::array || first.number != 2) return to_event_time(first);
  // Fluent Bit's [time, metadata].
  const Timestamp time = to_event_time(reader.read_token());
  reader.skip_values(1);
  return time;
}

std::optional<Timestamp> get_event_time(const Token& token) {
  if (token.type != Token::Type::extension || token.number != 0 || token.bytes.size() != 8)
    return std::nullopt;
  ByteReader in(token.bytes);
  const Timestamp seconds = std::byteswap(in.word<std::uint32_t>());
  return seconds * nanoseconds_per_second + std::byteswap(in.word<std::uint32_t>());
}

std::string encode_ack(std::string_view chunk_id) {
  return MsgpackWriter().write_map(1).write_string("ack").write_string(chunk_id).get_bytes();
}

}  // namespace scribed::forward
