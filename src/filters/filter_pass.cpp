#include "filters/filter_pass.h"

#include <algorithm>

#include "filters/card_numbers.h"
#include "protocols/format/escaping.h"

namespace scribed {
namespace {

constexpr std::string_view redaction_marker = "[REDACTED]";

/// Sorts `ranges`, and joins those that overlap or touch.
void merge_ranges(std::vector<TextRange>& ranges) {
  std::ranges::sort(ranges);
  std::size_t count = 0;
  for (const TextRange range : ranges) {
    if (count > 0 && range.start <= ranges[count - 1].end) {
      ranges[count - 1].end = std::max(ranges[count - 1].end, range.end);
    } else {
      ranges[count++] = range;
    }
  }
  ranges.resize(count);
}

}  // namespace

FilterOutcome FilterPass::apply(std::string_view category, std::string_view& text, Metadata& metadata) {
  bool is_redacted = false;
  for (std::size_t index = 0; index < filters_.size(); ++index) {
    const FilterRules& rules = filters_[index];
    if (!rules.applies_to(category)) continue;
    const std::string_view line = strip_line_terminator(text);  // so that `$` means the same on every input
    if (!rules.selector.keeps(line)) {
      ++counts_[category].dropped;
      return FilterOutcome::dropped;
    }
    if (!rules.has_redactions()) continue;
    is_redacted |= redact_text(rules, text, line.size());
    if (metadata.get_attribute_size() == 0) continue;
    RedactedMetadata& last = last_metadata_[index];
    if (last.original != metadata) last = {metadata, redact_attributes(rules, metadata)};
    if (last.redacted.is_same_object(last.original)) continue;
    metadata = last.redacted;
    is_redacted = true;
  }
  if (!is_redacted) return FilterOutcome::unchanged;
  ++counts_[category].redacted;
  return FilterOutcome::redacted;
}

// All patterns search the original text, so that one replacement cannot hide what another pattern needs.
bool FilterPass::redact_text(const FilterRules& rules, std::string_view& text, std::size_t searched_size) {
  ranges_.clear();
  const std::string_view searched = text.substr(0, searched_size);
  for (const Pattern& pattern : rules.redactions) pattern.find_ranges(searched, ranges_);
  if (rules.redacts_card_numbers) find_card_numbers(searched, ranges_);
  if (ranges_.empty()) return false;
  merge_ranges(ranges_);

  std::size_t size = text.size() + ranges_.size() * redaction_marker.size();
  for (const TextRange range : ranges_) size -= range.end - range.start;
  char* const start = arena_.allocate(size);
  char* out = start;
  std::size_t offset = 0;
  for (const TextRange range : ranges_) {
    out = put_bytes(put_bytes(out, text.substr(offset, range.start - offset)), redaction_marker);
    offset = range.end;
  }
  const std::string_view redacted(start, put_bytes(out, text.substr(offset)));
  return std::exchange(text, redacted) != redacted;  // an earlier server may have redacted it already
}

Metadata FilterPass::redact_attributes(const FilterRules& rules, Metadata metadata) {
  std::vector<Attribute> attributes;
  std::vector<Attribute> shortened;  // used if the markers take the attributes past their size limit
  bool has_changed = false;
  const auto redact_string = [&](std::string_view& text) {
    const std::string_view original = text;
    if (!redact_text(rules, text, text.size())) return original;
    has_changed = true;
    return text.size() <= original.size() ? text : redaction_marker.substr(0, original.size());
  };
  metadata.visit_attributes([&](Attribute attribute) {
    shortened.push_back({redact_string(attribute.name), redact_string(attribute.value)});
    attributes.push_back(attribute);
  });
  if (!has_changed) return metadata;
  MetadataFields fields{metadata.get_host(), metadata.get_source(), attributes, metadata.is_record(),
                        metadata.get_hop_count()};
  try {
    return Metadata::create(arena_, fields);
  } catch (const Error&) {
    fields.attributes = shortened;
    return Metadata::create(arena_, fields);
  }
}

std::optional<std::string> filter_sample(const FilterRules& rules, std::string_view category,
                                         std::string_view text) {
  FilterPass pass({&rules, 1});
  Entry entry{category, text};
  if (pass.apply(entry) == FilterOutcome::dropped) return std::nullopt;
  return std::string(entry.text);
}

}  // namespace scribed
