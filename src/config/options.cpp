#include "config/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "config/values.h"
#include "config/variables.h"
#include "util/hash.h"
#include "util/text.h"

namespace scribed {
namespace {

constexpr const char* words_kind = "words";
constexpr const char* quoted_kind = "text, may be quoted";

bool is_quoted(const Setting& setting) {
  return setting.raw.starts_with('"') || setting.raw.starts_with('\'');
}

std::optional<bool> as_scribe_reads(std::string_view value, ScribeReads scribe) {
  switch (scribe) {
    case ScribeReads::only_yes:
      return value == "yes";
    case ScribeReads::only_no:
      return value != "no";
    case ScribeReads::a_number:
      return parse_number(value).value_or(0) != 0;
    case ScribeReads::nothing:
      break;
  }
  return std::nullopt;
}

}  // namespace

Options::Options(const Block& block, std::vector<const Block*> enclosing, std::string type,
                 Diagnostics& diagnostics)
    : block_(block),
      enclosing_(std::move(enclosing)),
      type_(std::move(type)),
      diagnostics_(diagnostics),
      fingerprint_(hash(type_)) {}

std::string Options::text(std::string_view key, std::string_view fallback, std::string_view help) {
  const Setting* setting = declare(key, "text", std::string(fallback), help);
  if (!setting) return std::string(fallback);
  if (is_quoted(*setting)) warning(key, fmt::format("the quotes are part of the value of {}", key));
  return setting->value;
}

std::string Options::quoted(std::string_view key, std::string_view help) {
  const Setting* setting = declare(key, quoted_kind, "", help);
  return setting ? unquote(key, *setting) : "";
}

std::vector<std::string> Options::words(std::string_view key, std::string_view help) {
  const Setting* setting = declare(key, words_kind, "", help);
  if (!setting) return {};
  // Only a variable can put '#' into `value`.
  if (find_comment_start(setting->value) < setting->value.size())
    error(key, fmt::format("a variable in {} contains '#'; put it in quotes, as in \"${{NAME}}\"", key));
  if (auto words = parse_words(setting->raw)) return *words;
  error(key, fmt::format("{} has a quote that is never closed", key));
  return {};
}

std::vector<std::string> Options::patterns(std::string_view key, std::string_view help) {
  std::vector<std::string> list = words(key, help);
  const Setting* setting = find(key);
  if (!setting) return list;
  if (setting->value.empty() || std::ranges::contains(list, "")) {
    error(key, fmt::format("{} has an empty pattern; one that starts with '#' needs quotes", key));
  } else if (list.size() > 1 && !setting->raw.contains('"') && !setting->raw.contains('\'')) {
    error(key,
          fmt::format(
              R"({0} has a space outside quotes; write {0}="a b" for one pattern, or {0}="a" "b" for two)",
              key));
  } else if (list.size() == 1) {
    unquote(key, *setting);  // reports a '#' that has cut the pattern short
  }
  return list;
}

bool Options::flag(std::string_view key, bool fallback, std::string_view help, ScribeReads scribe) {
  const Setting* setting = declare(key, "yes or no", fallback ? "yes" : "no", help);
  if (!setting) return fallback;
  const std::optional<bool> value = scribe == ScribeReads::a_number && parse_number(setting->value)
                                        ? as_scribe_reads(setting->value, scribe)
                                        : parse_flag(setting->value);
  if (!value) {
    reject(key, "yes or no");
    return fallback;
  }
  if (as_scribe_reads(setting->value, scribe) == !*value) {
    const char* plain = scribe == ScribeReads::a_number ? "1" : (*value ? "yes" : "no");
    warning(key,
            fmt::format("{}={} means {} here, but Scribe read it the other way; {}={} is the same in both",
                        key, setting->value, *value ? "yes" : "no", key, plain));
  }
  return *value;
}

std::int64_t Options::number(std::string_view key, std::int64_t fallback, std::int64_t minimum,
                             std::int64_t maximum, std::string_view help) {
  const Setting* setting = declare(key, "number", fallback < minimum ? "" : std::to_string(fallback), help);
  if (!setting) return fallback;
  const auto value = parse_number(setting->value);
  if (value && *value >= minimum && *value <= maximum) return *value;
  reject(key, fmt::format("a whole number from {} to {}", minimum, maximum));
  return fallback;
}

std::uint16_t Options::port(std::string_view key, std::uint16_t fallback, std::string_view help) {
  return static_cast<std::uint16_t>(number(key, fallback, 1, 65535, help));
}

std::uint64_t Options::size(std::string_view key, std::string_view fallback, std::string_view help) {
  if (const Setting* setting = declare(key, "size", std::string(fallback), help)) {
    if (const auto value = parse_size(setting->value)) return *value;
    reject(key, "a size, such as 500000, 64KiB or 10MB");
  }
  return parse_size(fallback).value_or(0);
}

Duration Options::duration(std::string_view key, std::string_view fallback, std::string_view help,
                           Duration unit) {
  const char* kind = unit == std::chrono::milliseconds(1) ? "time (ms)" : "time (s)";
  if (const Setting* setting = declare(key, kind, std::string(fallback), help)) {
    if (const auto value = parse_duration(setting->value, unit)) return *value;
    reject(key, "a time, such as 30, 500ms, 10s, 5m or 2h");
  }
  return parse_duration(fallback, unit).value_or(Duration::zero());
}

std::string Options::choice(std::string_view key, std::initializer_list<std::string_view> choices,
                            std::string_view help) {
  return std::string(choices.begin()[choice_index(key, choices, help)]);
}

std::size_t Options::choice_index(std::string_view key, std::initializer_list<std::string_view> choices,
                                  std::string_view help) {
  const std::string listed = fmt::format("{}", fmt::join(choices, ", "));
  const Setting* setting = declare(key, listed, std::string(*choices.begin()), help);
  if (!setting) return 0;
  const std::string word = lower_case(setting->value);
  if (const auto* found = std::ranges::find(choices, word); found != choices.end())
    return found - choices.begin();
  reject(key, "one of " + listed + suggestion(word, std::ranges::to<std::vector<std::string>>(choices)));
  return 0;
}

std::map<std::string, std::string> Options::prefixed(std::string_view prefix, std::string_view help) {
  declare(fmt::format("{}NAME", prefix), quoted_kind, "", help);
  known_.emplace(prefix);
  std::map<std::string, std::string> values;
  for (const auto& [key, setting] : block_.settings) {
    if (key.starts_with(prefix) && tolerate(key)) values[key.substr(prefix.size())] = unquote(key, setting);
  }
  return values;
}

bool Options::tolerate(std::string_view key) {
  known_.emplace(key);
  const Setting* setting = find(key);
  if (setting) {
    const bool has_quotes = setting->value.find_first_of("\"'") != std::string::npos;
    fingerprint_ = hash(has_quotes ? setting->raw : setting->value, hash(key, fingerprint_));
  }
  return setting != nullptr;
}

int Options::line(std::string_view key) const {
  const Setting* setting = key.empty() ? nullptr : find(key);
  return setting ? setting->line : block_.line;
}

void Options::require(std::string_view key) {
  const Setting* setting = find(key);
  if (!setting || setting->value.empty()) error(key, fmt::format("type={} needs {}", type_, key));
}

void Options::report_unknown_keys(const KeyCatalog& catalog) {
  for (const auto& [key, setting] : block_.settings) {
    if (!known_.contains(key)) catalog.check_key(key, setting.line, known_, diagnostics_);
  }
}

void Options::reject_repeated_lists() {
  for (const OptionDoc& option : declared_) {
    const Setting* setting = find(option.key);
    if (!setting || setting->overridden_line == 0) continue;
    if (option.kind != words_kind && option.kind != quoted_kind) continue;
    error(option.key, fmt::format("{} is already set on {}, and only the last value would apply; {}",
                                  option.key, describe_line(setting->overridden_line),
                                  option.kind == words_kind ? "list all values on one line, between spaces"
                                                            : "set it once"));
  }
}

const Setting* Options::find(std::string_view key) const {
  if (const auto own = block_.settings.find(key); own != block_.settings.end()) return &own->second;
  if (type_.empty() || key == "type" || key == "category" || key == "categories") return nullptr;
  const std::string inherited = fmt::format("{}::{}", type_, key);
  for (std::size_t depth = enclosing_.size() + 1; depth-- > 0;) {
    const auto& settings = depth == enclosing_.size() ? block_.settings : enclosing_[depth]->settings;
    if (const auto found = settings.find(inherited); found != settings.end()) return &found->second;
  }
  return nullptr;
}

const Setting* Options::declare(std::string_view key, std::string kind, std::string fallback,
                                std::string_view help) {
  declared_.push_back({std::string(key), std::move(kind), std::move(fallback), std::string(help)});
  return tolerate(key) ? find(key) : nullptr;
}

std::string Options::unquote(std::string_view key, const Setting& setting) {
  if (is_quoted(setting)) {
    if (auto text = parse_quoted(setting.raw)) {
      if (text->size() + 2 < setting.value.size())
        error(key,
              fmt::format("a variable in {} contains a closing quote; remove the quotes around it", key));
      return *text;
    }
    error(key, fmt::format("{} has a quote that is never closed", key));
  } else if (setting.raw.size() > setting.value.size() && setting.raw[setting.value.size()] == '#') {
    error(key, fmt::format("'#' would start a comment inside {}; put the value in quotes", key));
  }
  return setting.value;
}

void Options::reject(std::string_view key, std::string_view expected) {
  error(key, fmt::format("{}={} is not {}", key, find(key)->value, expected));
}

}  // namespace scribed
