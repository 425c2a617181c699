#include "stores/elasticsearch/index_name.h"

#include <fmt/core.h>

#include <algorithm>

#include "util/text.h"

namespace scribed {
namespace {

constexpr std::size_t max_index_value_size = 100;

bool is_lower_alphanumeric(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_index_character(char c) { return is_lower_alphanumeric(c) || c == '-' || c == '_' || c == '.'; }

}  // namespace

std::string escape_index_value(std::string_view value) {
  std::string name = lower_case(value.substr(0, max_index_value_size));
  std::ranges::replace_if(name, std::not_fn(is_index_character), '_');
  return !name.empty() && is_lower_alphanumeric(name.front()) ? name : "x" + name;
}

NameTemplate read_index_template(Options& options, std::string& text) {
  text = options.text("index", "scribed-{date}",
                      "The index, alias or data stream. `{category}`, `{host}`, `{date}` and "
                      "`{attributes.NAME}` are replaced.");
  NameTemplate index = parse_name_template(options, "index", text);
  const std::string sample = index.replace_placeholders("x");
  if (text.empty() ||
      (!sample.empty() && (!is_lower_alphanumeric(sample.front()) || sample.size() > max_index_name_size ||
                           !std::ranges::all_of(sample, is_index_character)))) {
    options.error("index", fmt::format("index={} is not an index name: expected up to {} lower-case ASCII "
                                       "letters, digits, '.', '_' and '-', starting with a letter or digit",
                                       text, max_index_name_size));
  }
  return index;
}

}  // namespace scribed
