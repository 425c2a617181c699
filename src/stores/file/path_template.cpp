#include "stores/file/path_template.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "api/output_pattern.h"

namespace scribed {
namespace {

std::string escape_braces(std::string_view text) {
  return replace_all(replace_all(std::string(text), "{", "{{"), "}", "}}");
}

/// Whether a component of `text` has {category} as its only placeholder, which keeps categories apart.
bool has_category_component(std::string_view text) {
  if (!has_path_placeholder(text)) return false;
  const NameTemplate name(text);
  bool has_category = false;
  bool has_other = false;
  for (const TemplatePart& part : name.get_parts()) {
    if (part.field != TemplateField::literal) {
      (part.field == TemplateField::category && !has_category ? has_category : has_other) = true;
    } else if (part.text.contains('/')) {
      if (has_category && !has_other) return true;
      has_category = has_other = false;
    }
  }
  return has_category && !has_other;
}

/// `text` as a template in which `category_name`, unless it is empty, replaces {category}.
std::string bind_category(std::string_view text, std::string_view category_name) {
  if (!has_path_placeholder(text)) return escape_braces(text);
  const NameTemplate name(text);
  std::string bound;
  for (const TemplatePart& part : name.get_parts()) {
    if (part.field == TemplateField::literal) {
      bound += escape_braces(part.text);
    } else if (part.field == TemplateField::category && !category_name.empty()) {
      bound += escape_braces(category_name);
    } else {
      bound += format_placeholder(part);
    }
  }
  return bound;
}

}  // namespace

bool has_path_placeholder(std::string_view text) {
  return std::ranges::any_of(std::array{"{host}", "{category}", "{date}", "{attributes."},
                             [&](std::string_view placeholder) { return text.contains(placeholder); });
}

PathTemplate::PathTemplate(const FileOptions& options, const StoreContext& context)
    : is_hdfs_(options.is_hdfs) {
  const std::string name = file_name_for(context.category, is_hdfs_);
  const std::string_view bound_name = context.is_shared ? std::string_view() : name;
  const bool separates_categories =
      has_category_component(options.file_path) || has_category_component(options.base_filename);
  // As without placeholders, a copy of a model otherwise gets its category's directory and name.
  const bool is_plain_copy = context.is_copy && !separates_categories;
  const bool uses_base_filename =
      is_plain_copy ? has_path_placeholder(options.base_filename) : !options.base_filename.empty();

  std::string text = join_path(bind_category(options.file_path, bound_name),
                               escape_braces(options.get_relative_directory(context, is_plain_copy)));
  text = join_path(
      text, uses_base_filename ? bind_category(options.base_filename, bound_name) : escape_braces(name));
  template_ = NameTemplate(text);
  for (const TemplatePart& part : template_.get_parts())
    text_ += part.field == TemplateField::literal ? part.text : format_placeholder(part);
}

std::string PathTemplate::get_pattern() const { return substitute(any_value, any_date); }

std::string PathTemplate::get_overflow_path() const { return substitute("%%overflow", "0000-00-00"); }

NameExpander PathTemplate::make_expander() const {
  return NameExpander(template_,
                      [is_hdfs = is_hdfs_](std::string_view value) { return file_name_for(value, is_hdfs); });
}

std::string PathTemplate::substitute(std::string_view value, std::string_view date) const {
  std::string path;
  for (const TemplatePart& part : template_.get_parts()) {
    if (part.field == TemplateField::literal) {
      path += part.text;
    } else {
      path += part.field == TemplateField::date ? date : value;
    }
  }
  return path;
}

}  // namespace scribed
