#pragma once

#include <map>

#include "reader/record_decoder.h"
#include "telemetry/log.h"

namespace scribed {

/// The files of one store. `output` may have wildcards.
struct OutputPattern {
  Output output;
  /// The placeholder that each `any_value` wildcard stands for, such as "host".
  std::vector<std::string> wildcard_names{};
  /// Unless a wildcard is the category, its files may hold several.
  bool is_shared = false;
};

/// Finds the series that hold a category's messages, and merges them by second.
class CategoryReader {
 public:
  struct Series {
    SeriesReader reader;
    RecordDecoder decoder;
  };
  using SegmentVisitor = std::function<void(Series&, const FileSegment&)>;

  /// Throws Error if `filter` has a host and the files record none.
  CategoryReader(ReadContext context, std::vector<OutputPattern> patterns, RecordFilter filter);

  /// Adds the series that have appeared on disk.
  void find_new_series();
  bool is_empty() const { return series_.empty(); }

  /// Each reads to the present end of all series. The first interleaves them, the earliest second first.
  void read_merged(const SegmentVisitor& visit);
  void read_sequentially(const SegmentVisitor& visit);

  /// Decodes a segment, and reports its malformed records.
  void decode_segment(Series& series, const FileSegment& segment, const RecordDecoder::Visitor& visit) const;

  /// From 0 to 1.
  double get_progress() const;

 private:
  ReadContext context_;
  std::vector<OutputPattern> patterns_;
  RecordFilter filter_;
  std::map<std::string, std::unique_ptr<Series>> series_;  // by DIRECTORY/BASE
};

}  // namespace scribed
