#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "api/message.h"
#include "filters/filter_rules.h"
#include "util/text.h"

namespace scribed {

enum class FilterOutcome : std::uint8_t { unchanged, redacted, dropped };

/// Runs filters on the messages of one request or batch. It owns the redacted bytes, and borrows categories
/// and metadata, so it must not be used after the messages are gone. Not thread-safe.
class FilterPass {
 public:
  struct Counts {
    std::uint64_t dropped = 0;
    std::uint64_t redacted = 0;
  };
  using CountsByCategory = boost::unordered_flat_map<std::string_view, Counts, StringHash>;

  /// `filters` must outlive the calls to apply().
  explicit FilterPass(std::span<const FilterRules> filters)
      : filters_(filters), last_metadata_(filters.size()) {}

  /// For an Entry or a Message, whose text and metadata it may replace.
  template <class Item>
  FilterOutcome apply(Item& item) {
    return apply(item.category, item.text, item.metadata);
  }

  /// Only categories with a drop or a redaction are among them.
  const CountsByCategory& get_counts() const { return counts_; }
  void reset_counts() { counts_.clear(); }

 private:
  struct RedactedMetadata {
    Metadata original;
    Metadata redacted;
  };

  FilterOutcome apply(std::string_view category, std::string_view& text, Metadata& metadata);
  /// Returns whether `text` changed. Patterns see only its first `searched_size` bytes.
  bool redact_text(const FilterRules& rules, std::string_view& text, std::size_t searched_size);
  Metadata redact_attributes(const FilterRules& rules, Metadata metadata);

  std::span<const FilterRules> filters_;
  std::vector<RedactedMetadata> last_metadata_;  // for each filter, since messages share metadata
  std::vector<TextRange> ranges_;
  Arena arena_;
  CountsByCategory counts_;
};

/// What `rules` make of one text. Nothing if they drop it.
std::optional<std::string> filter_sample(const FilterRules& rules, std::string_view category,
                                         std::string_view text);

}  // namespace scribed
