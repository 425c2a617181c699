#include "reader/category_reader.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "api/output_pattern.h"

namespace scribed {
namespace {

// With more series, frames that are decompressed ahead would take too much memory.
constexpr std::size_t max_read_ahead_series_count = 8;

/// Reports the unreadable directories that find_matching_outputs() logs.
class ErrorLog final : public Log {
 public:
  explicit ErrorLog(const ReadContext& context) : context_(context) {}
  void write(Level /*level*/, std::string_view line) override { context_.report_error(std::string(line)); }

 private:
  const ReadContext& context_;
};

/// The text of `path` at the wildcard of the placeholder `name`, as the sender gave it. Empty if there is
/// none.
std::string find_placeholder_value(const OutputPattern& pattern, const std::string& path,
                                   std::string_view name) {
  if (!std::ranges::contains(pattern.wildcard_names, name)) return "";
  std::string expression;
  auto wildcard_name = pattern.wildcard_names.begin();
  for (const char c : join_path(pattern.output.directory, pattern.output.base)) {
    if (c == any_value.front() && wildcard_name != pattern.wildcard_names.end()) {
      expression += *wildcard_name++ == name ? "([^/]+)" : "[^/]+";
    } else {
      expression += c == any_date.front() ? "[0-9]" : RE2::QuoteMeta({&c, 1});
    }
  }
  std::string value;
  RE2::FullMatch(path, RE2(expression, RE2::Latin1), &value);
  return category_for(value).value_or(value);
}

}  // namespace

CategoryReader::CategoryReader(ReadContext context, std::vector<OutputPattern> patterns, RecordFilter filter)
    : context_(std::move(context)), patterns_(std::move(patterns)), filter_(std::move(filter)) {
  for (const OutputPattern& pattern : patterns_) {
    const Output& output = pattern.output;
    if (output.encoding == Output::Encoding::json_lines) continue;
    const std::string path = fill_wildcards(join_path(output.directory, output.base));
    if (!filter_.host.empty() && !std::ranges::contains(pattern.wildcard_names, "host"))
      throw Error("--from-host needs format=json or {{host}} in the path, and {} has neither", path);
    if (pattern.is_shared && !output.with_categories &&
        !std::ranges::contains(pattern.wildcard_names, "category"))
      context_.report_notice(
          fmt::format("{} holds several categories without naming them; all are included", path));
  }
  find_new_series();
}

void CategoryReader::find_new_series() {
  ErrorLog log(context_);
  for (const OutputPattern& pattern : patterns_) {
    for (const Output& output : find_matching_outputs(context_.files, log, pattern.output)) {
      const std::string path = join_path(output.directory, output.base);
      if (series_.contains(path)) continue;
      const SeriesOrigin origin{
          find_placeholder_value(pattern, path, "host"),
          pattern.is_shared ? find_placeholder_value(pattern, path, "category") : filter_.category};
      if (!origin.category.empty() && origin.category != filter_.category) continue;
      // A JSON record names its host even in an overflow file.
      if (!filter_.host.empty() && origin.host != filter_.host &&
          output.encoding != Output::Encoding::json_lines)
        continue;
      // NOLINTNEXTLINE(modernize-make-unique): its members cannot be moved, so they are built in place.
      series_[path].reset(new Series{{context_, output}, {context_, output, origin, filter_}});
    }
  }
  context_.reads_ahead = series_.size() <= max_read_ahead_series_count;
}

void CategoryReader::read_merged(const SegmentVisitor& visit) {
  std::multimap<std::int64_t, std::pair<Series*, FileSegment>> heads;  // by second
  const auto read_head = [&](Series& series) {
    if (const std::optional<FileSegment> segment = series.reader.read_segment())
      heads.emplace(series.reader.get_sort_second(), std::pair(&series, *segment));
  };
  for (const auto& series : series_ | std::views::values) read_head(*series);
  while (!heads.empty()) {
    const auto [series, segment] = heads.extract(heads.begin()).mapped();
    visit(*series, segment);
    read_head(*series);
  }
}

void CategoryReader::read_sequentially(const SegmentVisitor& visit) {
  for (const auto& series : series_ | std::views::values) {
    while (const std::optional<FileSegment> segment = series->reader.read_segment()) visit(*series, *segment);
  }
}

void CategoryReader::decode_segment(Series& series, const FileSegment& segment,
                                    const RecordDecoder::Visitor& visit) const {
  if (const std::size_t count = series.decoder.decode_segment(segment, visit); count > 0) {
    context_.report_error(fmt::format("{}: skipped {} malformed records after offset {}",
                                      series.reader.get_path(), count, segment.offset));
  }
}

double CategoryReader::get_progress() const {
  std::uint64_t done_size = 0;
  std::uint64_t total_size = 1;
  for (const auto& series : series_ | std::views::values) {
    done_size += series->reader.get_done_size();
    total_size += series->reader.get_total_size();
  }
  return std::min(1.0, static_cast<double>(done_size) / static_cast<double>(total_size));
}

}  // namespace scribed
