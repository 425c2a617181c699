#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/metadata.h"
#include "config/options.h"
#include "protocols/format/template_parser.h"
#include "protocols/format/time_formatter.h"

namespace scribed {

/// A name with the placeholders {host}, {category}, {date} and {attributes.NAME}: a file path, a category, a
/// key prefix or an index name. {date} is the UTC date of the message's time, as in 2027-01-10. Immutable.
class NameTemplate {
 public:
  /// Makes a sender's text safe for the name. It is applied to each value, and not to literals.
  using Escape = std::function<std::string(std::string_view value)>;

  /// Stands for an empty or missing value. An unknown time has the date 1970-01-01.
  static constexpr std::string_view missing_value = "unknown";

  NameTemplate() = default;
  /// Throws Error if `text` is not a valid template.
  explicit NameTemplate(std::string_view text);

  bool has_placeholders() const;
  bool has_field(TemplateField field) const;
  const std::vector<TemplatePart>& get_parts() const { return parts_; }

  /// Without `escape`, values are inserted unchanged.
  std::string expand(std::string_view category, Timestamp time, Metadata metadata,
                     const Escape& escape = {}) const;

  /// The name with `replacement` for every placeholder, such as "*" for a glob.
  std::string replace_placeholders(std::string_view replacement) const;

 private:
  std::vector<TemplatePart> parts_;
};

/// Parses `text`, the value of `key`. Reports an error and returns an empty template if it is invalid.
NameTemplate parse_name_template(Options& options, std::string_view key, std::string_view text);

/// Expands a template for many messages, and reuses the last name while the category, the metadata and the
/// date stay the same. Not thread-safe.
class NameExpander {
 public:
  explicit NameExpander(NameTemplate name_template, NameTemplate::Escape escape = {})
      : template_(std::move(name_template)), escape_(std::move(escape)) {}

  /// For an Entry or a Message. Valid until the next call.
  template <class Item>
  const std::string& expand(const Item& item) {
    return expand(item.category, item.time, item.metadata);
  }
  const std::string& expand(std::string_view category, Timestamp time, Metadata metadata);

 private:
  NameTemplate template_;
  NameTemplate::Escape escape_;
  MetadataCacheKey cache_key_;
  std::int64_t day_ = 0;
  std::string name_;
};

}  // namespace scribed
