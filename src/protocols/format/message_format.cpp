#include "protocols/format/message_format.h"

#include <fmt/core.h>

namespace scribed {
namespace {

constexpr std::string_view missing_template_value = "-";

using PutFunction = char* (*)(char*, std::string_view);

void append_in_pieces(std::string& out, std::string_view text, PutFunction put,
                      const std::function<void()>& drain) {
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, MessageEncoder::piece_size);
    append_bounded(out, get_max_escaped_size(piece.size()), [&](char* end) { return put(end, piece); });
    text.remove_prefix(piece.size());
    if (drain && !text.empty()) drain();
  }
}

}  // namespace

MessageFormat MessageFormat::from_template(std::string_view text) {
  using enum TemplateField;
  MessageFormat format(FormatType::text_template);
  format.parts_ = parse_template(text, {time, date, host, source, category, message, attribute});
  return format;
}

MessageFormat read_message_format(Options& options, FormatType default_type) {
  constexpr std::string_view help =
      "What is written for a message: its own bytes, a JSON object with its metadata, or `template`.";
  const std::string name = default_type == FormatType::json
                               ? options.choice("format", {"json", "raw", "template"}, help)
                               : options.choice("format", {"raw", "json", "template"}, help);
  const std::string text =
      options.quoted("template",
                     "For `format=template`: text with `{time}`, `{date}`, `{host}`, `{source}`, "
                     "`{category}`, `{message}` and `{attributes.NAME}`.");
  if (name != "template") {
    if (options.has("template"))
      options.warning("template",
                      fmt::format("template has no effect with format={}; set format=template", name));
    return MessageFormat(name == "json" ? FormatType::json : FormatType::raw);
  }
  if (text.empty()) {
    options.error("format",
                  R"(format=template needs a template, such as template="{time} {host} {message}")");
    return MessageFormat();
  }
  try {
    return MessageFormat::from_template(text);
  } catch (const Error& error) {
    options.error("template", fmt::format("template: {}", error.what()));
    return MessageFormat();
  }
}

void MessageEncoder::append(std::string& out, const Message& message, const std::function<void()>& drain) {
  switch (format_.get_type()) {
    case FormatType::raw:
      for (std::size_t offset = 0; offset < message.text.size(); offset += piece_size) {
        if (drain && offset > 0) drain();
        out += message.text.substr(offset, piece_size);
      }
      return;
    case FormatType::json:
      return append_json(out, message, drain);
    case FormatType::text_template:
      return append_template(out, message, drain);
  }
}

std::string_view MessageEncoder::encode(const Message& message) {
  if (format_.is_raw()) return message.text;
  buffer_.clear();
  if (buffer_.capacity() > 16 * piece_size) buffer_.shrink_to_fit();
  append(buffer_, message);
  return buffer_;
}

std::uint64_t MessageEncoder::compute_size(const Message& message) {
  if (format_.is_raw()) return message.text.size();
  std::uint64_t size = 0;
  buffer_.clear();
  append(buffer_, message, [&] {
    size += buffer_.size();
    buffer_.clear();
  });
  return size + buffer_.size();
}

void MessageEncoder::append_json(std::string& out, const Message& message,
                                 const std::function<void()>& drain) {
  if (cache_key_.update(message.category, message.metadata)) cache_json_fields(message);
  const bool is_text = is_valid_utf8(message.text);
  const PutFunction put_text = is_text ? put_json_escaped : put_base64;
  const auto put_prefix = [&](char* end) {
    if (message.time == 0) {
      end = put_bytes(end, R"({"time":null)");
    } else {
      end = put_bytes(put_bytes(end, R"({"time":")"), time_formatter_.format_rfc3339(message.time));
      end = put_word(end, '"');
    }
    end = put_bytes(end, json_fields_);
    return is_text ? put_bytes(end, R"(,"message":")") : put_bytes(end, R"(,"message_base64":")");
  };
  const std::size_t max_prefix_size = json_fields_.size() + TimeFormatter::rfc3339_size + 32;
  if (message.text.size() <= piece_size) [[likely]] {
    append_bounded(
        out, max_prefix_size + get_max_escaped_size(message.text.size()) + json_suffix_.size(),
        [&](char* end) { return put_bytes(put_text(put_prefix(end), message.text), json_suffix_); });
    return;
  }
  append_bounded(out, max_prefix_size, put_prefix);
  append_in_pieces(out, message.text, put_text, drain);
  out += json_suffix_;
}

void MessageEncoder::cache_json_fields(const Message& message) {
  json_fields_ = R"(,"host":)";
  append_json_string(json_fields_, message.metadata.get_host());
  json_fields_ += R"(,"source":)";
  append_json_string(json_fields_, message.metadata.get_source());
  json_fields_ += R"(,"category":)";
  append_json_string(json_fields_, message.category);
  json_suffix_ = R"(","attributes":{)";
  message.metadata.visit_attributes([&](const Attribute& attribute) {
    if (json_suffix_.back() != '{') json_suffix_ += ',';
    append_json_string(json_suffix_, attribute.name);
    json_suffix_ += ':';
    append_json_string(json_suffix_, attribute.value);
  });
  json_suffix_ += "}}";
}

void MessageEncoder::append_template(std::string& out, const Message& message,
                                     const std::function<void()>& drain) {
  if (cache_key_.update(message.category, message.metadata)) cache_template_parts(message);
  for (const TemplatePart& part : cached_parts_) {
    if (part.field == TemplateField::literal) {
      out += part.text;
    } else if (part.field == TemplateField::message) {
      append_in_pieces(out, strip_line_terminator(message.text), put_single_line, drain);
    } else if (message.time == 0) {
      out += missing_template_value;
    } else {
      out += part.field == TemplateField::time ? time_formatter_.format_rfc3339(message.time)
                                               : time_formatter_.format_date(message.time);
    }
  }
}

void MessageEncoder::cache_template_parts(const Message& message) {
  // Each varying part has one literal before it, so the strings keep their capacity from call to call.
  std::size_t count = 0;
  const auto add_part = [&](TemplateField field) {
    if (count == cached_parts_.size()) cached_parts_.push_back({field});
    cached_parts_[count++].text.clear();
  };
  add_part(TemplateField::literal);
  for (const TemplatePart& part : format_.get_parts()) {
    if (part.field == TemplateField::time || part.field == TemplateField::date ||
        part.field == TemplateField::message) {
      add_part(part.field);
      add_part(TemplateField::literal);
    } else {
      const std::string_view value = get_part_value(part, message.category, message.metadata);
      append_single_line(cached_parts_[count - 1].text, value.empty() ? missing_template_value : value);
    }
  }
}

}  // namespace scribed
