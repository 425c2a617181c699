#include "protocols/format/name_template.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace scribed {

NameTemplate::NameTemplate(std::string_view text)
    : parts_(parse_template(text, {TemplateField::host, TemplateField::category, TemplateField::date,
                                   TemplateField::attribute})) {}

bool NameTemplate::has_placeholders() const {
  return std::ranges::any_of(parts_,
                             [](const TemplatePart& part) { return part.field != TemplateField::literal; });
}

bool NameTemplate::has_field(TemplateField field) const {
  return std::ranges::contains(parts_, field, &TemplatePart::field);
}

std::string NameTemplate::expand(std::string_view category, Timestamp time, Metadata metadata,
                                 const Escape& escape) const {
  std::string name;
  TimeFormatter formatter;
  for (const TemplatePart& part : parts_) {
    std::string_view value = part.field == TemplateField::date ? formatter.format_date(time)
                                                               : get_part_value(part, category, metadata);
    if (value.empty()) value = missing_value;
    if (escape && part.field != TemplateField::literal) {
      name += escape(value);
    } else {
      name += value;
    }
  }
  return name;
}

std::string NameTemplate::replace_placeholders(std::string_view replacement) const {
  std::string name;
  for (const TemplatePart& part : parts_)
    name += part.field == TemplateField::literal ? std::string_view(part.text) : replacement;
  return name;
}

NameTemplate parse_name_template(Options& options, std::string_view key, std::string_view text) {
  try {
    return NameTemplate(text);
  } catch (const Error& error) {
    options.error(key, fmt::format("{}: {}", key, error.what()));
    return {};
  }
}

const std::string& NameExpander::expand(std::string_view category, Timestamp time, Metadata metadata) {
  const std::int64_t day = std::chrono::floor<std::chrono::days>(std::chrono::nanoseconds(time)).count();
  if (cache_key_.update(category, metadata) || day != day_) {
    day_ = day;
    name_ = template_.expand(category, time, metadata, escape_);
  }
  return name_;
}

}  // namespace scribed
