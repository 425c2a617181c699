#include "reader/record_decoder.h"

#include <array>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/json/monotonic_resource.hpp>

#include "reader/thrift_events.h"
#include "util/rfc3339.h"

namespace scribed {
namespace {

namespace json = boost::json;

constexpr std::string_view file_source = "file";
constexpr std::string_view meta_trailer = "scribe_meta<new_logfile>: ";

std::string_view get_json_text(const json::object& object, std::string_view key) {
  const json::value* value = object.if_contains(key);
  return value && value->is_string() ? std::string_view(value->get_string()) : std::string_view();
}

std::string_view decode_base64(std::string_view text, Arena& arena) {
  char* const bytes = arena.allocate(text.size());
  return {bytes, boost::beast::detail::base64::decode(bytes, text.data(), text.size()).first};
}

}  // namespace

RecordDecoder::RecordDecoder(const ReadContext& context, Output output, const SeriesOrigin& origin,
                             RecordFilter filter)
    : context_(context),
      output_(std::move(output)),
      filter_(std::move(filter)),
      has_one_category_(!origin.category.empty()),
      has_plain_lines_(output_.encoding == Output::Encoding::text && !output_.with_categories &&
                       output_.chunk_size == 0 && !output_.has_meta_trailer),
      metadata_(Metadata::create(arena_, {.host = origin.host, .source = file_source})),
      event_metadata_(
          Metadata::create(arena_, {.host = origin.host, .source = file_source, .is_record = false})) {}

std::size_t RecordDecoder::decode_segment(const FileSegment& segment, const Visitor& visit) {
  if (output_.encoding == Output::Encoding::thrift_events) {
    const std::size_t size =
        parse_thrift_events(segment.bytes, segment.offset, output_.chunk_size, [&](std::string_view event) {
          Message message = make_message(event, segment);
          message.metadata = event_metadata_;
          if (matches_text(event)) visit(message);
        });
    return segment.bytes.find_first_not_of('\0', size) == std::string_view::npos ? 0 : 1;
  }
  if (has_plain_lines_ && filter_.matcher) {
    decode_matching_lines(segment, visit);
    return 0;
  }
  if (segment.starts_message) line_category_.reset();
  std::size_t malformed_count = 0;
  for (std::string_view rest = segment.bytes; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (output_.chunk_size != 0) line.remove_prefix(std::min(line.find_first_not_of('\0'), line.size()));
    // Without a terminator, the trailer continues the last line.
    if (const std::size_t start =
            output_.has_meta_trailer && rest.empty() ? line.find(meta_trailer) : line.npos;
        start != line.npos) {
      if (start == 0) break;
      line = line.substr(0, start);
    }
    if (output_.encoding == Output::Encoding::text) {
      decode_text_line(line, segment, visit);
    } else if (!decode_json_line(line, segment, visit) &&
               (!output_.with_categories || line.starts_with('{'))) {
      ++malformed_count;
    }
  }
  return malformed_count;
}

void RecordDecoder::decode_matching_lines(const FileSegment& segment, const Visitor& visit) const {
  for (std::string_view rest = segment.bytes; !rest.empty();) {
    const std::size_t match = filter_.matcher->find_match(rest);
    if (match == std::string_view::npos) return;
    const std::size_t start = rest.substr(0, match).rfind('\n') + 1;
    if (start == rest.size()) return;  // an empty match after the last line
    const std::size_t end = std::min(rest.find('\n', match), rest.size());
    visit(make_message(rest.substr(start, end - start), segment));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
}

void RecordDecoder::decode_text_line(std::string_view line, const FileSegment& segment,
                                     const Visitor& visit) {
  if (output_.with_categories) {
    // With one category, any other line continues a message. With several, the lines must alternate.
    if (!line_category_ && (!has_one_category_ || line == filter_.category)) {
      line_category_ = line;
      return;
    }
    if (std::exchange(line_category_, std::nullopt).value_or(filter_.category) != filter_.category) return;
  }
  if (matches_text(line)) visit(make_message(line, segment));
}

bool RecordDecoder::decode_json_line(std::string_view line, const FileSegment& segment,
                                     const Visitor& visit) {
  std::array<unsigned char, 4096> buffer;
  json::monotonic_resource memory(buffer.data(), buffer.size());
  boost::system::error_code error;
  json_parser_.reset(&memory);
  json_parser_.write(line, error);
  const json::value value = error ? json::value() : json_parser_.release();
  json_parser_.reset();
  const json::object* object = value.if_object();
  if (!object) return false;

  const std::string_view host = get_json_text(*object, "host");
  if (!has_one_category_ && get_json_text(*object, "category") != filter_.category) return true;
  if (!filter_.host.empty() && host != filter_.host) return true;
  Message message = make_message(line, segment);
  message.time = parse_rfc3339(get_json_text(*object, "time")).value_or(0);
  if (const std::int64_t second = to_index_second(message.time); !context_.range.overlaps(second, second))
    return true;
  Arena arena;
  message.text = object->contains("message") ? get_json_text(*object, "message")
                                             : decode_base64(get_json_text(*object, "message_base64"), arena);
  if (!matches_text(message.text)) return true;

  std::vector<Attribute> attributes;
  if (const json::value* member = object->if_contains("attributes"); member && member->is_object()) {
    for (const auto& item : member->get_object()) {
      if (item.value().is_string()) attributes.push_back({item.key(), item.value().get_string()});
    }
  }
  const std::string_view source = get_json_text(*object, "source");
  message.metadata = Metadata::create(
      arena, {.host = host, .source = source, .attributes = attributes, .is_record = source != "thrift"});
  visit(message);
  return true;
}

Message RecordDecoder::make_message(std::string_view text, const FileSegment& segment) const {
  return {filter_.category, text, segment.offset + (text.data() - segment.bytes.data()) + 1,
          Timestamp{segment.second} * 1'000'000'000, metadata_};
}

bool RecordDecoder::matches_text(std::string_view text) const {
  return !filter_.matcher || filter_.matcher->find_match(text) != std::string_view::npos;
}

}  // namespace scribed
