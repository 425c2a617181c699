#include "inputs/tail/containers/envelope.h"

#include <algorithm>

#include "util/rfc3339.h"

namespace scribed::tail {
namespace {

std::optional<Envelope> make_envelope(std::string_view time_text, std::string_view stream, bool is_partial,
                                      std::string_view text) {
  const std::optional<Timestamp> time = parse_rfc3339(time_text);
  if (!time || (stream != "stdout" && stream != "stderr")) return std::nullopt;
  return Envelope{*time, stream == "stdout" ? OutputStream::standard_output : OutputStream::standard_error,
                  is_partial, text};
}

/// TIME STREAM TAGS TEXT, where the first of the tags, which colons separate, is P or F.
std::optional<Envelope> parse_cri(std::string_view rest) {
  const auto take_field = [&] {
    const std::string_view field = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    return field;
  };
  const std::string_view time = take_field();
  const std::string_view stream = take_field();
  const std::string_view tags = take_field();
  const std::string_view first_tag = tags.size() > 1 && tags[1] == ':' ? tags.substr(0, 1) : tags;
  if (first_tag != "P" && first_tag != "F") return std::nullopt;
  return make_envelope(time, stream, first_tag == "P", rest);
}

}  // namespace

std::optional<Envelope> EnvelopeParser::parse(std::string_view line, Arena& arena) {
  return format_ == LogFormat::cri ? parse_cri(line) : parse_docker(line, arena);
}

std::optional<Envelope> EnvelopeParser::parse_docker(std::string_view line, Arena& arena) {
  if (!json_.read_fields(line, arena, fields_)) return std::nullopt;
  std::optional<std::string_view> text;
  std::string_view stream;
  std::string_view time;
  for (const auto& [name, value] : fields_) {
    if (name == "log") text = value;
    if (name == "stream") stream = value;
    if (name == "time") time = value;
  }
  if (!text) return std::nullopt;
  const bool is_partial = !text->ends_with('\n');
  return make_envelope(time, stream, is_partial, text->substr(0, text->size() - (is_partial ? 0 : 1)));
}

}  // namespace scribed::tail
