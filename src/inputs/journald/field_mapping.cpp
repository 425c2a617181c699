#include "inputs/journald/field_mapping.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <charconv>
#include <limits>

#include "protocols/syslog/syslog_parser.h"

namespace scribed::journald {
namespace {

unsigned parse_code(std::string_view text) {
  unsigned code = std::numeric_limits<unsigned>::max();
  std::from_chars(text.data(), text.data() + text.size(), code);
  return code;
}

/// Whether a field is the program's own, and has no attribute of a standard name.
bool is_custom_field(std::string_view name) {
  return !name.starts_with('_') && !name.starts_with("SYSLOG_") && name != "MESSAGE" && name != "PRIORITY";
}

}  // namespace

bool add_journal_entry(std::span<const Attribute> fields, Timestamp time, EntryBuilder& builder) {
  constexpr std::string_view default_category = "journald";
  constexpr std::size_t max_standard_value_size = 1024;
  const auto find_value = [&](std::string_view name) {
    const auto found = std::ranges::find(fields, name, &Attribute::name);
    return found == fields.end() ? std::string_view() : found->value;
  };
  boost::container::small_vector<Attribute, 16> attributes;
  const auto add_attribute = [&](std::string_view name, std::string_view value,
                                 std::string_view fallback = {}) {
    if (value.empty()) value = fallback;
    if (!value.empty()) attributes.push_back({name, value.substr(0, max_standard_value_size)});
  };
  add_attribute("unit", find_value("_PID") == "1" ? find_value("UNIT") : "", find_value("_SYSTEMD_UNIT"));
  add_attribute("app", find_value("SYSLOG_IDENTIFIER"), find_value("_COMM"));
  add_attribute("pid", find_value("_PID"), find_value("SYSLOG_PID"));
  add_attribute("facility", syslog::get_facility_name(parse_code(find_value("SYSLOG_FACILITY"))));
  add_attribute("severity", syslog::get_severity_name(parse_code(find_value("PRIORITY"))));
  const std::size_t standard_count = attributes.size();
  for (const Attribute& field : fields) {
    if (is_custom_field(field.name)) attributes.push_back(field);
  }

  const std::string_view host = find_value("_HOSTNAME");
  const bool is_complete =
      builder.try_set_origin(default_category, host, {attributes.data(), attributes.size()});
  if (!is_complete) builder.set_origin(default_category, host, {attributes.data(), standard_count});
  builder.add_entry(find_value("MESSAGE"), time);
  return is_complete;
}

}  // namespace scribed::journald
