#pragma once

#include "protocols/format/name_template.h"
#include "stores/file/file_options.h"

namespace scribed {

/// DIRECTORY/BASE of one store whose `file_path` or `base_filename` has placeholders. In a queue of one
/// category, {category} is already replaced, so there may be none left.
class PathTemplate {
 public:
  PathTemplate(const FileOptions& options, const StoreContext& context);

  bool has_placeholders() const { return template_.has_placeholders(); }
  bool has_date() const { return template_.has_field(TemplateField::date); }

  /// With the placeholders as the config has them.
  const std::string& get_text() const { return text_; }
  /// With wildcards; see api/output_pattern.h.
  std::string get_pattern() const;
  /// The path of messages that cannot have their own. It matches the pattern, and no value expands to it.
  std::string get_overflow_path() const;

  NameExpander make_expander() const;

 private:
  std::string substitute(std::string_view value, std::string_view date) const;

  bool is_hdfs_;
  std::string text_;
  NameTemplate template_;
};

/// Whether `text`, a `file_path` or `base_filename`, has a placeholder. Without one, braces are plain text.
bool has_path_placeholder(std::string_view text);

}  // namespace scribed
