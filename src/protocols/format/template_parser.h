#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "api/metadata.h"

namespace scribed {

enum class TemplateField : std::uint8_t { literal, time, date, host, source, category, message, attribute };

struct TemplatePart {
  TemplateField field = TemplateField::literal;
  /// The literal text, or the attribute's name.
  std::string text{};

  bool operator==(const TemplatePart&) const = default;
};

/// Splits `text` into literals and placeholders. `{{` and `}}` are literal braces. Throws Error for an
/// unmatched brace or a placeholder that is not among `allowed_fields`.
std::vector<TemplatePart> parse_template(std::string_view text,
                                         std::initializer_list<TemplateField> allowed_fields);

/// Such as "{host}", for a part that is no literal.
std::string format_placeholder(const TemplatePart& part);

/// The value of a literal, host, source, category or attribute part. Empty if the message has none.
std::string_view get_part_value(const TemplatePart& part, std::string_view category, Metadata metadata);

/// Remembers a copy of a category and of metadata, as the key of what was computed from them.
class MetadataCacheKey {
 public:
  /// Stores the arguments, and returns whether they differ from those of the previous call.
  bool update(std::string_view category, Metadata metadata) {
    if (metadata_ == metadata.get_bytes() && category_ == category) return false;
    category_ = category;
    metadata_ = metadata.get_bytes();
    return true;
  }

 private:
  std::string category_;
  std::string metadata_;  // encoded metadata is never empty
};

}  // namespace scribed
