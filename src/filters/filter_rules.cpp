#include "filters/filter_rules.h"

#include <algorithm>
#include <array>

#include "util/error.h"

namespace scribed {
namespace {

constexpr const char* bearer_token_pattern = R"((?i)bearer[ \t]+([\w.~+/-]+=*))";

std::vector<Pattern> read_patterns(Options& options, std::string_view key, std::string_view help) {
  std::vector<Pattern> patterns;
  const std::vector<std::string> texts = options.patterns(key, help);
  for (std::size_t index = 0; index < texts.size(); ++index) {
    try {
      patterns.emplace_back(texts[index]);
    } catch (const Error& error) {
      // RE2 repeats the pattern after a colon, and it may hold a secret.
      const std::string_view cause = error.what();
      options.error(key, fmt::format("pattern {} of {} is not valid RE2: {}", index + 1, key,
                                     cause.substr(0, cause.find(": "))));
    }
  }
  return patterns;
}

void read_builtin_redactions(Options& options, FilterRules& rules) {
  for (const std::string& name :
       options.words("redact_builtin", "Also redact any of `card_number` and `bearer_token`.")) {
    if (name == "card_number") {
      rules.redacts_card_numbers = true;
    } else if (name == "bearer_token") {
      rules.redactions.emplace_back(bearer_token_pattern);
    } else {
      options.error("redact_builtin",
                    fmt::format("redact_builtin has '{}', which is not card_number or bearer_token{}", name,
                                suggestion(name, std::vector<std::string>{"card_number", "bearer_token"})));
    }
  }
}

}  // namespace

bool FilterRules::applies_to(std::string_view category) const {
  return categories.empty() || std::ranges::any_of(categories, [&](std::string_view pattern) {
           return pattern.ends_with('*') ? category.starts_with(pattern.substr(0, pattern.size() - 1))
                                         : category == pattern;
         });
}

FilterRules read_filter_rules(Options& options) {
  FilterRules rules{.line = options.line()};
  rules.selector.include =
      read_patterns(options, "include", "Keep only messages in which one of these RE2 patterns occurs.");
  rules.selector.exclude =
      read_patterns(options, "exclude", "Of those, drop the ones in which one of these occurs.");
  rules.redactions =
      read_patterns(options, "redact",
                    "In the message and its attributes, replace the first group of each match, or else "
                    "the whole match, with `[REDACTED]`.");
  read_builtin_redactions(options, rules);
  if (std::ranges::none_of(std::array{"include", "exclude", "redact", "redact_builtin"},
                           [&](const char* key) { return options.has(key); })) {
    options.error({}, "a filter needs include, exclude, redact or redact_builtin");
  }
  options.reject_repeated_lists();
  return rules;
}

FilterRules read_filter_block(Options& options) {
  std::vector<std::string> categories =
      options.words("category", "A name, or a prefix that ends in `*`. Unset, or `default`: all categories.");
  categories.append_range(options.words("categories", "Several of those, between spaces."));
  FilterRules rules = read_filter_rules(options);
  if (!std::ranges::contains(categories, "default")) rules.categories = std::move(categories);
  return rules;
}

}  // namespace scribed
