#include "protocols/otlp/otlp_json.h"

#include <openssl/evp.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <charconv>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <utility>

#include "protocols/json/json_parser.h"
#include "protocols/otlp/otlp_fields.h"
#include "util/error.h"

namespace scribed::otlp {
namespace {

using simdjson::dom::element;

enum class MessageType : std::uint8_t {
  request,
  resource_logs,
  resource,
  scope_logs,
  scope,
  record,
  key_value,
  any_value,
  array_value,
  key_value_list,
};
enum class FieldType : std::uint8_t {
  message,
  repeated_message,
  string,
  boolean,
  integer,
  fixed64,
  real,
  severity,
  hex,
  base64,
};

struct FieldSchema {
  template <class Field>
  constexpr FieldSchema(MessageType parent_type, std::string_view json_name, Field field,
                        FieldType field_type, MessageType child_type = MessageType::request)
      : parent(parent_type),
        name(json_name),
        number(std::to_underlying(field)),
        type(field_type),
        child(child_type) {}

  MessageType parent;
  std::string_view name;
  std::uint32_t number;
  FieldType type;
  MessageType child;
};

const FieldSchema* find_field_schema(MessageType parent, std::string_view name) {
  using enum MessageType;
  using enum FieldType;
  static constexpr auto schemas = std::to_array<FieldSchema>({
      {key_value, "key", KeyValueField::key, string},
      {key_value, "value", KeyValueField::value, message, any_value},
      {any_value, "stringValue", ValueField::string, string},
      {any_value, "boolValue", ValueField::boolean, boolean},
      {any_value, "intValue", ValueField::integer, integer},
      {any_value, "doubleValue", ValueField::real, real},
      {any_value, "arrayValue", ValueField::array, message, array_value},
      {any_value, "kvlistValue", ValueField::map, message, key_value_list},
      {any_value, "bytesValue", ValueField::bytes, base64},
      {record, "timeUnixNano", RecordField::time, fixed64},
      {record, "observedTimeUnixNano", RecordField::observed_time, fixed64},
      {record, "severityNumber", RecordField::severity_number, severity},
      {record, "severityText", RecordField::severity_text, string},
      {record, "body", RecordField::body, message, any_value},
      {record, "attributes", RecordField::attributes, repeated_message, key_value},
      {record, "traceId", RecordField::trace_id, hex},
      {record, "spanId", RecordField::span_id, hex},
      {record, "eventName", RecordField::event_name, string},
      {array_value, "values", ListField::values, repeated_message, any_value},
      {key_value_list, "values", ListField::values, repeated_message, key_value},
      {request, "resourceLogs", RequestField::resource_logs, repeated_message, resource_logs},
      {resource_logs, "resource", ResourceLogsField::resource, message, resource},
      {resource_logs, "scopeLogs", ResourceLogsField::scope_logs, repeated_message, scope_logs},
      {resource, "attributes", ResourceField::attributes, repeated_message, key_value},
      {scope_logs, "scope", ScopeLogsField::scope, message, scope},
      {scope_logs, "logRecords", ScopeLogsField::log_records, repeated_message, record},
      {scope, "name", ScopeField::name, string},
  });
  const auto* const found = std::ranges::find_if(
      schemas, [&](const FieldSchema& schema) { return schema.parent == parent && schema.name == name; });
  return found == schemas.end() ? nullptr : found;
}

template <class Value>
Value get_typed(element value, std::string_view name, std::string_view expected_type) {
  Value result{};
  if (value.get(result) != simdjson::SUCCESS) throw Error("{} must be {}", name, expected_type);
  return result;
}

/// Protobuf's JSON mapping allows a number in a string.
template <class Number>
Number get_number(element value, std::string_view name) {
  constexpr std::string_view expected_type = std::is_integral_v<Number> ? "a 64-bit integer" : "a number";
  std::string_view text;
  if (value.get(text) != simdjson::SUCCESS) return get_typed<Number>(value, name, expected_type);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    throw Error("{} must be {}", name, expected_type);
  return number;
}

/// Some senders write the enum's name, although the specification requires its number.
std::int64_t get_severity_number(element value, std::string_view name) {
  constexpr std::string_view prefix = "SEVERITY_NUMBER_";
  constexpr auto levels =
      std::to_array<std::string_view>({"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"});
  std::string_view text;
  if (value.get(text) != simdjson::SUCCESS || !text.starts_with(prefix))
    return get_number<std::int64_t>(value, name);
  const auto* const level = std::ranges::find_if(levels, [&](std::string_view level_name) {
    return text.substr(prefix.size()).starts_with(level_name);
  });
  return level == levels.end() ? 0 : 4 * (level - levels.begin()) + 1;
}

std::string decode_hex(std::string_view text, std::string_view name) {
  try {
    return boost::algorithm::unhex(std::string(text));
  } catch (const boost::algorithm::hex_decode_error&) {
    throw Error("{} must be hexadecimal", name);
  }
}

/// Accepts the standard and the URL alphabet, with or without padding.
std::string decode_base64(std::string_view text, std::string_view name) {
  std::string padded(text.substr(0, text.find_last_not_of('=') + 1));
  const std::size_t size = padded.size() * 3 / 4;
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  padded.resize((padded.size() + 3) / 4 * 4, '=');
  std::string bytes(padded.size(), '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(padded.data()),
                      static_cast<int>(padded.size())) < 0)
    throw Error("{} must be base64", name);
  bytes.resize(size);
  return bytes;
}

void convert_fields(element object, std::string_view name, MessageType type, protozero::pbf_writer& writer);

void convert_message(element object, const FieldSchema& schema, protozero::pbf_writer& writer) {
  protozero::pbf_writer child(writer, schema.number);
  convert_fields(object, schema.name, schema.child, child);
  // protozero omits an empty message, which would lose an empty record or array.
  constexpr std::uint32_t unknown_field_number = 15;
  child.add_bool(unknown_field_number, false);
}

void convert_field(element value, const FieldSchema& schema, protozero::pbf_writer& writer) {
  const auto get_string = [&] { return get_typed<std::string_view>(value, schema.name, "a string"); };
  switch (schema.type) {
    case FieldType::message:
      return convert_message(value, schema, writer);
    case FieldType::repeated_message:
      for (const element item : get_typed<simdjson::dom::array>(value, schema.name, "an array"))
        convert_message(item, schema, writer);
      return;
    case FieldType::string:
      return writer.add_string(schema.number, get_string().data(), get_string().size());
    case FieldType::boolean:
      return writer.add_bool(schema.number, get_typed<bool>(value, schema.name, "true or false"));
    case FieldType::integer:
      return writer.add_int64(schema.number, get_number<std::int64_t>(value, schema.name));
    case FieldType::fixed64:
      return writer.add_fixed64(schema.number, get_number<std::uint64_t>(value, schema.name));
    case FieldType::real:
      return writer.add_double(schema.number, get_number<double>(value, schema.name));
    case FieldType::severity:
      return writer.add_int64(schema.number, get_severity_number(value, schema.name));
    case FieldType::hex:
      return writer.add_bytes(schema.number, decode_hex(get_string(), schema.name));
    case FieldType::base64:
      return writer.add_bytes(schema.number, decode_base64(get_string(), schema.name));
  }
}

void convert_fields(element object, std::string_view name, MessageType type, protozero::pbf_writer& writer) {
  for (const auto [key, value] : get_typed<simdjson::dom::object>(object, name, "an object")) {
    if (const FieldSchema* const schema = find_field_schema(type, key); schema && !value.is_null())
      convert_field(value, *schema, writer);
  }
}

}  // namespace

std::string convert_json_request(std::string_view json) {
  // A level of a map takes four in JSON, and the envelope ten.
  constexpr std::size_t max_json_depth = 4 * max_nesting_depth + 16;
  simdjson::dom::parser parser;
  element root;
  simdjson::error_code error = parser.allocate(json.size(), max_json_depth);
  if (error == simdjson::SUCCESS) error = parser.parse(json.data(), json.size()).get(root);
  if (error != simdjson::SUCCESS) throw Error("invalid JSON: {}", simdjson::error_message(error));
  std::string request;
  protozero::pbf_writer writer(request);
  convert_fields(root, "the request", MessageType::request, writer);
  return request;
}

}  // namespace scribed::otlp
