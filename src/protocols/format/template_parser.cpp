#include "protocols/format/template_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "util/check.h"
#include "util/error.h"
#include "util/text.h"

namespace scribed {
namespace {

constexpr std::string_view attribute_prefix = "attributes.";

std::string_view get_field_name(TemplateField field) {
  constexpr std::array names{"", "time", "date", "host", "source", "category", "message", "attributes.NAME"};
  return names.at(std::to_underlying(field));
}

TemplatePart parse_placeholder(std::string_view name, std::initializer_list<TemplateField> allowed_fields) {
  std::vector<std::string> allowed_names;
  for (const TemplateField field : allowed_fields) {
    if (field != TemplateField::attribute) {
      if (name == get_field_name(field)) return {field};
    } else if (name.starts_with(attribute_prefix) && name != attribute_prefix) {
      return {field, std::string(name.substr(attribute_prefix.size()))};
    }
    allowed_names.push_back(fmt::format("{{{}}}", get_field_name(field)));
  }
  throw Error("unknown placeholder {{{}}}; use {}, or {{{{ and }}}} for literal braces", printable(name),
              fmt::join(allowed_names, ", "));
}

}  // namespace

std::vector<TemplatePart> parse_template(std::string_view text,
                                         std::initializer_list<TemplateField> allowed_fields) {
  std::vector<TemplatePart> parts;
  while (!text.empty()) {
    const char first = text.front();
    const bool is_escaped_brace = text.starts_with("{{") || text.starts_with("}}");
    if (is_escaped_brace || (first != '{' && first != '}')) {
      if (parts.empty() || parts.back().field != TemplateField::literal) parts.emplace_back();
      parts.back().text += first;
      text.remove_prefix(is_escaped_brace ? 2 : 1);
      continue;
    }
    const std::size_t end = text.find('}');
    if (first == '}' || end == std::string_view::npos)
      throw Error("unmatched '{0}'; write {0}{0} for a literal brace", first);
    parts.push_back(parse_placeholder(text.substr(1, end - 1), allowed_fields));
    text.remove_prefix(end + 1);
  }
  return parts;
}

std::string format_placeholder(const TemplatePart& part) {
  return fmt::format("{{{}{}}}",
                     part.field == TemplateField::attribute ? attribute_prefix : get_field_name(part.field),
                     part.text);
}

std::string_view get_part_value(const TemplatePart& part, std::string_view category, Metadata metadata) {
  switch (part.field) {
    case TemplateField::host:
      return metadata.get_host();
    case TemplateField::source:
      return metadata.get_source();
    case TemplateField::category:
      return category;
    case TemplateField::attribute:
      return metadata.find_attribute(part.text).value_or("");
    default:
      CHECK(part.field == TemplateField::literal);
      return part.text;
  }
}

}  // namespace scribed
