#pragma once

#include <boost/json/parser.hpp>

#include "reader/line_matcher.h"
#include "reader/series_reader.h"

namespace scribed {

struct RecordFilter {
  std::string category;
  std::string host{};  // empty: any
  const LineMatcher* matcher = nullptr;
};

/// What the path of a series says about all of its messages. An empty member is unknown.
struct SeriesOrigin {
  std::string host{};
  std::string category{};
};

/// Turns the segments of one series into messages. In a text file, each line is one.
class RecordDecoder {
 public:
  /// A message's number is the file offset of its record, plus 1. It is valid during the call.
  using Visitor = std::function<void(const Message&)>;

  RecordDecoder(const ReadContext& context, Output output, const SeriesOrigin& origin, RecordFilter filter);

  /// Whether a segment's bytes are exactly the selected messages, so that they need no decoding.
  bool is_transparent() const { return has_plain_lines_ && !filter_.matcher; }

  /// Returns the number of malformed records, which it skips.
  std::size_t decode_segment(const FileSegment& segment, const Visitor& visit);

 private:
  void decode_matching_lines(const FileSegment& segment, const Visitor& visit) const;
  void decode_text_line(std::string_view line, const FileSegment& segment, const Visitor& visit);
  bool decode_json_line(std::string_view line, const FileSegment& segment, const Visitor& visit);
  Message make_message(std::string_view text, const FileSegment& segment) const;
  bool matches_text(std::string_view text) const;

  const ReadContext& context_;
  Output output_;
  RecordFilter filter_;
  bool has_one_category_;
  bool has_plain_lines_;
  Arena arena_;
  Metadata metadata_;
  Metadata event_metadata_;
  /// For `write_category` in a file of several categories: what the previous line named, if it was one.
  std::optional<std::string> line_category_;
  boost::json::parser json_parser_;
};

}  // namespace scribed
