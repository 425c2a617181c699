#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "api/message.h"
#include "config/options.h"
#include "protocols/format/escaping.h"
#include "protocols/format/template_parser.h"
#include "protocols/format/time_formatter.h"

namespace scribed {

enum class FormatType : std::uint8_t {
  /// The message's own bytes.
  raw,
  /// {"time":…,"host":…,"source":…,"category":…,"message":…,"attributes":{…}} on one line. `message_base64`
  /// replaces `message` if that is not valid UTF-8, and an unknown time is null.
  json,
  /// The template's text on one line. The message loses its final line terminator, control characters in
  /// values are escaped, and a missing value is "-".
  text_template,
};

/// The `format` and `template` keys of a store. Immutable, so stores may share it.
class MessageFormat {
 public:
  /// For raw and json.
  explicit MessageFormat(FormatType type = FormatType::raw) : type_(type) {}
  /// Throws Error if `text` is not a valid template.
  static MessageFormat from_template(std::string_view text);

  FormatType get_type() const { return type_; }
  bool is_raw() const { return type_ == FormatType::raw; }
  const std::vector<TemplatePart>& get_parts() const { return parts_; }

 private:
  FormatType type_;
  std::vector<TemplatePart> parts_;
};

/// Declares `format` and `template`. `default_type` is raw or json.
MessageFormat read_message_format(Options& options, FormatType default_type = FormatType::raw);

/// Encodes messages in one format, without a record terminator. The result depends on the message alone. It
/// caches what consecutive messages share, and borrows nothing from them, so keep one for each store. Not
/// thread-safe.
class MessageEncoder {
 public:
  /// A longer message is encoded in pieces of this many input bytes. It is a multiple of 3, for base64.
  static constexpr std::size_t piece_size = 48 * 1024;

  explicit MessageEncoder(MessageFormat format) : format_(std::move(format)) {}

  const MessageFormat& get_format() const { return format_; }

  /// Appends to `out`. `drain`, if set, is called between the pieces of a long message, and may consume and
  /// clear `out`, which bounds the memory.
  void append(std::string& out, const Message& message, const std::function<void()>& drain = {});

  /// Valid until the next call. The raw format returns the message's own bytes, without a copy.
  std::string_view encode(const Message& message);

  /// The size of the encoded message. Except for the raw format, it costs as much as encoding.
  std::uint64_t compute_size(const Message& message);

 private:
  void append_json(std::string& out, const Message& message, const std::function<void()>& drain);
  void append_template(std::string& out, const Message& message, const std::function<void()>& drain);
  void cache_json_fields(const Message& message);
  void cache_template_parts(const Message& message);

  MessageFormat format_;
  TimeFormatter time_formatter_;
  MetadataCacheKey cache_key_;
  std::string json_fields_;                 // from after the time up to the message's key
  std::string json_suffix_;                 // from the end of the message on
  std::vector<TemplatePart> cached_parts_;  // of which only time, date and message are not literals
  std::string buffer_;
};

}  // namespace scribed
