#pragma once

#include <string>
#include <vector>

#include "config/options.h"
#include "filters/pattern.h"

namespace scribed {

/// The keys of a <filter> block or a filter store.
struct FilterRules {
  int line = 0;
  /// Names, and prefixes that end in '*'. Empty is all categories.
  std::vector<std::string> categories{};
  TextSelector selector{};
  std::vector<Pattern> redactions{};
  bool redacts_card_numbers = false;

  bool applies_to(std::string_view category) const;
  bool has_redactions() const { return !redactions.empty() || redacts_card_numbers; }
};

/// Filters in the order in which they run. Immutable once built, and then thread-safe.
struct FilterChain {
  std::vector<FilterRules> filters;
};

/// Declares `include`, `exclude`, `redact` and `redact_builtin`.
FilterRules read_filter_rules(Options& options);

/// The option table of a top-level <filter> block, which also has `category` and `categories`.
FilterRules read_filter_block(Options& options);

}  // namespace scribed
