#include "protocols/thrift/thrift_wire.h"

#include <boost/endian/conversion.hpp>
#include <utility>

#include "api/metadata_delta.h"
#include "util/prefetch.h"
#include "util/text.h"

namespace scribed {
namespace {

enum class Type : std::uint8_t {
  stop = 0,
  boolean = 2,
  byte = 3,
  real = 4,
  i16 = 6,
  i32 = 8,
  i64 = 10,
  string = 11,
  structure = 12,
  map = 13,
  set = 14,
  list = 15,
};

enum class Kind : std::uint8_t { call = 1, reply = 2, exception = 3, one_way = 4 };

constexpr std::uint32_t version_1 = 0x80010000;
constexpr int max_nesting_depth = 32;
constexpr std::size_t usual_entry_size = 16;  // the least, for an entry with both fields
constexpr std::size_t min_entry_size = 8;     // with one field
constexpr std::size_t few_entries = 128;

struct Field {
  Type type;
  std::int16_t id;
  bool is(Type expected_type, std::int16_t expected_id) const {
    return type == expected_type && id == expected_id;
  }
  explicit operator bool() const { return type != Type::stop; }
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : at_(bytes.begin()), end_(bytes.end()) {}

  template <class Integer>
  Integer number() {
    Integer value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return boost::endian::big_to_native(value);
  }
  Type type() { return static_cast<Type>(number<std::uint8_t>()); }
  std::string_view string() { return bytes(number<std::uint32_t>()); }
  std::string_view rest() const { return {at_, end_}; }

  std::string_view bytes(std::size_t size) {
    if (size > rest().size()) overrun(size);
    at_ += size;
    return {at_ - size, size};
  }

  Field field() {
    const Type field_type = type();
    return {field_type, field_type == Type::stop ? std::int16_t{0} : number<std::int16_t>()};
  }

  /// Of a container, whose items take at least a byte each.
  std::size_t count() {
    const auto items = number<std::uint32_t>();
    if (items > rest().size())
      throw Error("a list claims {} items, and the frame has {} bytes left", items, rest().size());
    return items;
  }

  void skip(Type of, int depth = 0) {
    if (depth > max_nesting_depth) throw Error("values are nested more than {} deep", max_nesting_depth);
    switch (of) {
      case Type::boolean:
      case Type::byte:
        return void(bytes(1));
      case Type::i16:
        return void(bytes(2));
      case Type::i32:
        return void(bytes(4));
      case Type::real:
      case Type::i64:
        return void(bytes(8));
      case Type::string:
        return void(string());
      case Type::structure:
        while (const Field next = field()) skip(next.type, depth + 1);
        return;
      case Type::map:
      case Type::set:
      case Type::list: {
        const Type first = type();
        const Type second = of == Type::map ? type() : first;
        for (std::size_t items = count(); items > 0; --items) {
          skip(first, depth + 1);
          if (of == Type::map) skip(second, depth + 1);
        }
        return;
      }
      case Type::stop:
        break;
    }
    throw Error("a value has the unknown type {}", static_cast<int>(of));
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] void overrun(std::size_t size) const {
    throw Error("a value claims {} bytes, and the frame has {} left", size, rest().size());
  }

  const char* at_;
  const char* end_;
};

/// Writes into a string that is made large enough at the start.
class Writer {
 public:
  explicit Writer(std::size_t max_bytes) : bytes_(unset_bytes(frame_length_size + max_bytes)) {}

  template <class Integer>
  Writer& number(Integer value) {
    at_ = put_word(at_, boost::endian::native_to_big(value));
    return *this;
  }
  Writer& type(Type value) { return number(static_cast<std::uint8_t>(value)); }
  Writer& field(Type value, std::int16_t id) { return type(value).number(id); }
  Writer& raw(std::string_view bytes) {
    at_ = put_bytes(at_, bytes);
    return *this;
  }
  Writer& string(std::string_view bytes) {
    return number(static_cast<std::uint32_t>(bytes.size())).raw(bytes);
  }

  Writer& log_header(Kind kind, bool is_strict, std::int32_t sequence) {
    const auto code = std::to_underlying(kind);
    return (is_strict ? number(version_1 | code).string("Log") : string("Log").number(code)).number(sequence);
  }

  std::string finish() {
    bytes_.resize(at_ - bytes_.data());
    at_ = bytes_.data();
    number(static_cast<std::uint32_t>(bytes_.size() - frame_length_size));
    return std::move(bytes_);
  }

 private:
  static std::string unset_bytes(std::size_t size) {
    std::string bytes;
    bytes.resize_and_overwrite(size, [size](char*, std::size_t) { return size; });
    return bytes;
  }

  std::string bytes_;
  char* at_ = bytes_.data() + frame_length_size;
};

std::pair<CallHeader, Kind> read_header(std::string_view frame) {
  Reader in(frame);
  const auto first = in.number<std::uint32_t>();
  CallHeader header{.is_strict = first >> 31U != 0};
  if (header.is_strict && (first & 0xffff0000) != version_1)
    throw Error("it is not Thrift's binary protocol");
  header.method = header.is_strict ? in.string() : in.bytes(first);
  const auto kind = static_cast<Kind>(header.is_strict ? first & 0xffU : in.number<std::uint8_t>());
  header.sequence = in.number<std::int32_t>();
  header.arguments = in.rest();
  return {header, kind};
}

void read_entries(Reader& in, std::size_t max_entry_count, std::vector<Entry>& entries) {
  const Type item = in.type();
  const std::size_t count = in.count();
  if (count > 0 && item != Type::structure) throw Error("the list does not hold LogEntry structs");
  if (count > max_entry_count)
    throw Error("the call has {} messages; max_frame_size allows {}", count, max_entry_count);
  // Entries without fields take a byte each in the frame, and far more in memory.
  if (count > std::max(few_entries, in.rest().size() / min_entry_size))
    throw Error("the call claims {} messages, and the frame has {} bytes left", count, in.rest().size());
  entries.clear();
  entries.reserve(std::min(count, in.rest().size() / usual_entry_size));
  for (std::size_t i = 0; i < count; ++i) {
    Entry entry;
    prefetch_ahead(in.rest());
    while (const Field field = in.field()) {
      if (field.is(Type::string, 1)) {
        entry.category = in.string();
      } else if (field.is(Type::string, 2)) {
        entry.text = in.string();
      } else {
        in.skip(field.type);
      }
    }
    if (entry.category.size() > max_category_size) {
      throw Error("a category has {} bytes; the limit is {}", entry.category.size(), max_category_size);
    }
    entries.push_back(entry);
  }
}

// Positions travel as a string of steps, which must be ASCII: Thrift's Python library decodes even a string
// that it skips. A step has six bits in each byte, lowest first, and `step_goes_on` in all its bytes but the
// last.
constexpr unsigned step_goes_on = 0x40;
constexpr std::size_t max_step_size = 11;

char* put_step(char* out, SequenceNumber step) {
  for (; step >= step_goes_on; step /= step_goes_on)
    *out++ = static_cast<char>(step % step_goes_on | step_goes_on);
  *out++ = static_cast<char>(step);
  return out;
}

std::optional<SequenceNumber> take_step(std::string_view& steps) {
  SequenceNumber step = 0;
  for (unsigned shift = 0; shift < 64 && !steps.empty(); shift += 6) {
    const auto byte = static_cast<unsigned char>(steps.front());
    steps.remove_prefix(1);
    step |= SequenceNumber{byte % step_goes_on} << shift;
    if (byte < step_goes_on) return step;
  }
  return std::nullopt;
}

/// A second argument of another shape belongs to some other server's extension, and means nothing to us.
std::optional<Positions> read_positions(Reader in, std::size_t count) {
  Positions positions;
  std::string_view steps;
  while (const Field field = in.field()) {
    if (field.is(Type::i64, 1)) {
      positions.stream = in.number<std::uint64_t>();
    } else if (field.is(Type::string, 2)) {
      steps = in.string();
    } else {
      in.skip(field.type);
    }
  }
  if (count == 0 || steps.size() < count || positions.stream == 0) return std::nullopt;
  positions.numbers.reserve(count);
  for (SequenceNumber number = 0; positions.numbers.size() < count;) {
    const std::optional<SequenceNumber> step = take_step(steps);
    if (!step || (number + *step <= number && !positions.numbers.empty())) return std::nullopt;
    positions.numbers.push_back(number += *step);
  }
  if (!steps.empty()) return std::nullopt;
  return positions;
}

// Metadata travels as runs of messages: a varint of the count and the flags of a MetadataDelta, then the
// delta. The bytes are padded to a list of i64, which any Thrift library can skip.
// Above what one call of a network store has.
constexpr std::size_t min_metadata_limit = 16 * 1024 * 1024;
constexpr std::uint32_t metadata_magic = 0x73636d32;

std::string encode_metadata(std::span<const Message> messages) {
  std::string bytes;
  MetadataDelta last;
  for (auto first = messages.begin(); first != messages.end();) {
    const MetadataDelta run{first->time, first->metadata};
    const auto end = std::find_if(first, messages.end(),
                                  [&](const Message& message) { return run.get_flags(message) != 0; });
    const unsigned flags = last.get_flags(*first);
    const std::size_t size = bytes.size();
    bytes.resize_and_overwrite(
        size + 2 * max_varint_size + first->metadata.get_bytes().size(), [&](char* data, std::size_t) {
          char* const delta = put_varint(
              data + size, static_cast<std::uint64_t>(end - first) << MetadataDelta::flag_bit_count | flags);
          const char* const out = last.write(delta, *first, flags);
          if ((flags & MetadataDelta::metadata_flag) != 0) Metadata::increment_hop_count(delta);
          return out - data;
        });
    first = end;
  }
  if (last.time == 0 && last.metadata.is_empty() && bytes.size() <= 3) return {};  // no message has any
  bytes.resize((bytes.size() + 7) / 8 * 8);
  return bytes;
}

void decode_metadata(ByteReader in, std::span<Entry> entries, std::size_t max_total_size) {
  MetadataDelta last;
  std::size_t total_size = 0;
  while (!entries.empty()) {
    const std::uint64_t prefix = in.varint();
    const std::uint64_t count = prefix >> MetadataDelta::flag_bit_count;
    if (count == 0 || count > entries.size())
      throw Error("it covers {} of {} remaining messages", count, entries.size());
    last.read(in, prefix);
    if ((prefix & MetadataDelta::metadata_flag) != 0) last.metadata.validate();
    total_size += count * last.metadata.get_bytes().size();
    if (total_size > max_total_size)
      throw Error("the metadata of all messages exceeds {}", human_bytes(max_total_size));
    for (Entry& entry : entries.first(count)) {
      entry.time = last.time;
      entry.metadata = last.metadata;
    }
    entries = entries.subspan(count);
  }
}

/// As with positions, a third argument of another shape is ignored.
void read_metadata(Reader in, std::span<Entry> entries, std::size_t max_total_size) {
  if (!in.field().is(Type::i32, 1) || in.number<std::uint32_t>() != metadata_magic) return;
  try {
    if (!in.field().is(Type::list, 2) || in.type() != Type::i64) throw Error("field 2 is not a list of i64");
    decode_metadata(ByteReader(in.bytes(in.count() * sizeof(std::int64_t))), entries, max_total_size);
  } catch (const Error& error) {
    throw Error("the metadata argument is invalid: {}", error.what());
  }
}

}  // namespace

std::size_t read_frame_length(std::string_view bytes, std::size_t limit) {
  const auto length = Reader(bytes).number<std::int32_t>();
  if (length > 0 && static_cast<std::size_t>(length) <= limit) return length;
  const std::string_view start = bytes.substr(0, frame_length_size);
  for (const std::string_view verb : {"GET ", "POST", "HEAD", "PUT ", "HTTP"}) {
    if (start == verb) throw Error("it speaks HTTP, not Thrift");
  }
  if (start.starts_with("\x16\x03")) throw Error("it speaks TLS on a plain port");
  if (start.starts_with("\x80\x01")) throw Error("it sends Thrift without frames; use the framed transport");
  if (length <= 0) throw Error("the frame length is {}", length);
  throw Error("a frame of {} exceeds max_frame_size, {}", human_bytes(length), human_bytes(limit));
}

std::string with_length(std::string_view frame) { return Writer(frame.size()).raw(frame).finish(); }

CallHeader read_call_header(std::string_view frame) {
  const auto [header, kind] = read_header(frame);
  if (kind != Kind::call && kind != Kind::one_way)
    throw Error("the message is of type {}, not a call", static_cast<int>(kind));
  return header;
}

void check_message(std::string_view frame) {
  Reader(read_header(frame).first.arguments).skip(Type::structure);
}

LogArguments read_log_arguments(std::string_view arguments, std::size_t max_frame_size) {
  const std::size_t max_entry_count = std::max<std::size_t>(max_frame_size / 32, 65536);
  LogArguments result;
  std::optional<Reader> metadata;
  std::optional<Reader> positions;
  Reader in(arguments);
  while (const Field field = in.field()) {
    if (field.is(Type::list, 1)) {
      read_entries(in, max_entry_count, result.entries);
      continue;
    }
    if (field.is(Type::structure, 2)) positions = in;
    if (field.is(Type::structure, 3)) metadata = in;
    in.skip(field.type);
  }
  if (positions) result.positions = read_positions(*positions, result.entries.size());
  if (metadata) read_metadata(*metadata, result.entries, std::max(max_frame_size, min_metadata_limit));
  return result;
}

std::string write_log_reply(bool is_strict, std::int32_t sequence, bool ok) {
  Writer out(32);
  out.log_header(Kind::reply, is_strict, sequence).field(Type::i32, 0).number<std::int32_t>(ok ? 0 : 1);
  return out.type(Type::stop).finish();
}

std::string write_log_call(std::int32_t sequence, std::span<const Message> messages,
                           std::optional<StreamId> stream) {
  std::size_t size = 96;
  std::string steps(stream ? messages.size() * max_step_size : 0, '\0');
  char* step = steps.data();
  SequenceNumber last = 0;
  for (const Message& message : messages) {
    size += size_in_call(message) - message.metadata.get_bytes().size();
    if (stream) step = put_step(step, message.number - std::exchange(last, message.number));
  }
  steps.resize(step - steps.data());

  const std::string metadata = encode_metadata(messages);
  Writer out(size + steps.size() + metadata.size());
  out.log_header(Kind::call, true, sequence).field(Type::list, 1).type(Type::structure);
  out.number(static_cast<std::uint32_t>(messages.size()));
  for (const Message& message : messages) {
    out.field(Type::string, 1)
        .string(message.category)
        .field(Type::string, 2)
        .string(message.text)
        .type(Type::stop);
  }
  if (stream) {
    out.field(Type::structure, 2).field(Type::i64, 1).number(*stream);
    out.field(Type::string, 2).string(steps).type(Type::stop);
  }
  if (!metadata.empty()) {
    out.field(Type::structure, 3)
        .field(Type::i32, 1)
        .number(metadata_magic)
        .field(Type::list, 2)
        .type(Type::i64);
    out.number(static_cast<std::uint32_t>(metadata.size() / sizeof(std::int64_t)))
        .raw(metadata)
        .type(Type::stop);
  }
  return out.type(Type::stop).finish();
}

bool read_log_reply(std::string_view frame, std::int32_t sequence) {
  const auto [header, kind] = read_header(frame);
  Reader in(header.arguments);
  while (const Field field = in.field()) {
    if (kind == Kind::exception && field.is(Type::string, 1)) throw Error("it answers: {}", in.string());
    if (kind == Kind::reply && header.sequence == sequence && field.is(Type::i32, 0))
      return in.number<std::int32_t>() == 0;
    in.skip(field.type);
  }
  throw Error("its reply does not answer the call");
}

}  // namespace scribed
