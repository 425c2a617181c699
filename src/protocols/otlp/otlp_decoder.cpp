#include "protocols/otlp/otlp_decoder.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <protozero/pbf_message.hpp>
#include <string>
#include <vector>

#include "protocols/format/escaping.h"
#include "protocols/json/json_parser.h"
#include "protocols/otlp/otlp_fields.h"

namespace scribed::otlp {
namespace {

using WireType = protozero::pbf_wire_type;

/// A message whose fields are read by number and wire type, so that a field of the wrong type is an unknown
/// one.
template <class Field>
class MessageReader : public protozero::pbf_message<Field> {
 public:
  explicit MessageReader(std::string_view bytes)
      : protozero::pbf_message<Field>(bytes.data(), bytes.size()) {}

  bool is_at(Field field, WireType type = WireType::length_delimited) const {
    return this->tag() == field && this->wire_type() == type;
  }
  std::string_view read_bytes() {
    const protozero::data_view view = this->get_view();
    return {view.data(), view.size()};
  }
};

/// Calls `visit` with each occurrence of the length-delimited `field`.
template <class Field, class Visit>
void visit_repeated(std::string_view message, Field field, const Visit& visit) {
  for (MessageReader<Field> reader(message); reader.next(field, WireType::length_delimited);)
    visit(reader.read_bytes());
}

/// The last occurrence of the length-delimited `field`, or empty.
template <class Field>
std::string_view find_bytes(std::string_view message, Field field) {
  std::string_view found;
  visit_repeated(message, field, [&](std::string_view bytes) { found = bytes; });
  return found;
}

void append_base64(std::string& out, std::string_view bytes) {
  append_bounded(out, get_max_escaped_size(bytes.size()), [&](char* end) { return put_base64(end, bytes); });
}

void append_real(std::string& out, double value) {
  if (std::isfinite(value)) {
    out += fmt::format("{}", value);
  } else {
    out += std::isnan(value) ? R"("NaN")" : fmt::format(R"("{}Infinity")", value < 0 ? "-" : "");
  }
}

void append_value(std::string& out, std::string_view value, std::size_t depth);

/// `list` is a KeyValueList if `is_map`, or else an ArrayValue.
void append_list(std::string& out, std::string_view list, bool is_map, std::size_t depth) {
  if (depth >= max_nesting_depth) throw Error("nesting exceeds {} levels", max_nesting_depth);
  out += is_map ? '{' : '[';
  const std::size_t start = out.size();
  visit_repeated(list, ListField::values, [&](std::string_view item) {
    if (out.size() > start) out += ',';
    if (is_map) {
      append_json_string(out, find_bytes(item, KeyValueField::key));
      out += ':';
    }
    append_value(out, is_map ? find_bytes(item, KeyValueField::value) : item, depth + 1);
  });
  out += is_map ? '}' : ']';
}

/// Appends an AnyValue as JSON.
void append_value(std::string& out, std::string_view value, std::size_t depth) {
  for (MessageReader<ValueField> reader(value); reader.next(); reader.skip()) {
    if (reader.is_at(ValueField::string)) return append_json_string(out, reader.read_bytes());
    if (reader.is_at(ValueField::array)) return append_list(out, reader.read_bytes(), false, depth);
    if (reader.is_at(ValueField::map)) return append_list(out, reader.read_bytes(), true, depth);
    if (reader.is_at(ValueField::real, WireType::fixed64)) return append_real(out, reader.get_double());
    if (reader.is_at(ValueField::boolean, WireType::varint)) {
      out += reader.get_uint64() != 0 ? "true" : "false";
      return;
    }
    if (reader.is_at(ValueField::integer, WireType::varint)) {
      out += std::to_string(reader.get_int64());
      return;
    }
    if (reader.is_at(ValueField::bytes)) {
      append_base64(out += '"', reader.read_bytes());
      return out.push_back('"');
    }
  }
  out += "null";
}

std::string_view get_severity_text(std::uint64_t number) {
  static constexpr auto names =
      std::to_array<std::string_view>({"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"});
  return number >= 1 && number <= 4 * names.size() ? names[(number - 1) / 4] : "";
}

class RequestDecoder {
 public:
  RequestDecoder(Arena& arena, const std::function<void(const LogRecord&)>& on_record)
      : arena_(arena), on_record_(on_record) {}

  void decode_resource_logs(std::string_view resource_logs) {
    resource_attributes_.clear();
    record_ = {};
    visit_repeated(find_bytes(resource_logs, ResourceLogsField::resource), ResourceField::attributes,
                   [&](std::string_view pair) { add_pair(resource_attributes_, pair); });
    for (const auto& [name, value] : resource_attributes_) {
      if (name == "service.name") record_.service_name = value;
      if (name == "host.name") record_.host_name = value;
    }
    visit_repeated(resource_logs, ResourceLogsField::scope_logs, [&](std::string_view scope_logs) {
      scope_name_ = find_bytes(find_bytes(scope_logs, ScopeLogsField::scope), ScopeField::name);
      visit_repeated(scope_logs, ScopeLogsField::log_records,
                     [&](std::string_view record) { decode_record(record); });
    });
  }

 private:
  /// The fields of a LogRecord that are not strings of the message.
  struct RecordHeader {
    std::uint64_t time = 0;
    std::uint64_t observed_time = 0;
    std::uint64_t severity_number = 0;
    std::string_view severity_text{};
    std::string_view trace_id{};
    std::string_view span_id{};
    std::string_view event_name{};
  };

  void decode_record(std::string_view bytes) {
    attributes_.clear();
    record_.body = {};
    RecordHeader header;
    for (MessageReader<RecordField> reader(bytes); reader.next();) read_record_field(reader, header);
    add_if_set("severity", header.severity_text.empty() ? get_severity_text(header.severity_number)
                                                        : header.severity_text);
    add_if_set("trace_id", format_id(header.trace_id));
    add_if_set("span_id", format_id(header.span_id));
    add_if_set("event_name", header.event_name);
    add_if_set("scope", scope_name_);
    attributes_.insert(attributes_.end(), resource_attributes_.begin(), resource_attributes_.end());
    const std::uint64_t time = header.time != 0 ? header.time : header.observed_time;
    record_.time = std::in_range<Timestamp>(time) ? static_cast<Timestamp>(time) : 0;
    record_.attributes = attributes_;
    on_record_(record_);
  }

  void read_record_field(MessageReader<RecordField>& reader, RecordHeader& header) {
    using enum RecordField;
    if (reader.is_at(attributes)) return add_pair(attributes_, reader.read_bytes());
    if (reader.is_at(body)) {
      record_.body = read_value(reader.read_bytes(), true);
    } else if (reader.is_at(time, WireType::fixed64)) {
      header.time = reader.get_fixed64();
    } else if (reader.is_at(observed_time, WireType::fixed64)) {
      header.observed_time = reader.get_fixed64();
    } else if (reader.is_at(severity_number, WireType::varint)) {
      header.severity_number = reader.get_uint64();
    } else if (reader.is_at(severity_text)) {
      header.severity_text = reader.read_bytes();
    } else if (reader.is_at(trace_id)) {
      header.trace_id = reader.read_bytes();
    } else if (reader.is_at(span_id)) {
      header.span_id = reader.read_bytes();
    } else if (reader.is_at(event_name)) {
      header.event_name = reader.read_bytes();
    } else {
      reader.skip();
    }
  }

  /// One attribute beyond the limit suffices to reject the record, so further ones take no memory.
  void add_pair(std::vector<Attribute>& attributes, std::string_view pair) {
    if (attributes.size() > max_attribute_count) return;
    attributes.push_back(
        {find_bytes(pair, KeyValueField::key), read_value(find_bytes(pair, KeyValueField::value), false)});
  }

  void add_if_set(std::string_view name, std::string_view value) {
    if (!value.empty()) attributes_.push_back({name, value});
  }

  /// The text of an AnyValue. Bytes stay as they are in a body, and are base64 in an attribute.
  std::string_view read_value(std::string_view value, bool is_body) {
    MessageReader<ValueField> reader(value);
    if (!reader.next() || reader.tag() > ValueField::bytes) return {};
    if (reader.is_at(ValueField::string) || (is_body && reader.is_at(ValueField::bytes)))
      return reader.read_bytes();
    scratch_.clear();
    reader.is_at(ValueField::bytes) ? append_base64(scratch_, reader.read_bytes())
                                    : append_value(scratch_, value, 0);
    return arena_.copy(scratch_);
  }

  /// In hex. An id of zeros is none.
  std::string_view format_id(std::string_view id) {
    constexpr std::string_view digits = "0123456789abcdef";
    if (id.find_first_not_of('\0') == std::string_view::npos) return {};
    char* const start = arena_.allocate(2 * id.size());
    char* out = start;
    for (const unsigned char byte : id) {
      *out++ = digits[byte / 16];
      *out++ = digits[byte % 16];
    }
    return {start, out};
  }

  Arena& arena_;
  const std::function<void(const LogRecord&)>& on_record_;
  LogRecord record_;
  std::string_view scope_name_;
  std::vector<Attribute> resource_attributes_;
  std::vector<Attribute> attributes_;
  std::string scratch_;
};

}  // namespace

void decode_request(std::string_view request, Arena& arena,
                    const std::function<void(const LogRecord&)>& on_record) {
  RequestDecoder decoder(arena, on_record);
  try {
    visit_repeated(request, RequestField::resource_logs,
                   [&](std::string_view resource_logs) { decoder.decode_resource_logs(resource_logs); });
  } catch (const protozero::exception& error) {
    throw Error("invalid protobuf: {}", error.what());
  }
}

}  // namespace scribed::otlp
