#include "util/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/locale/utf.hpp>
#include <charconv>

#include "util/hash.h"

namespace scribed {
namespace {

// Leaves room under the usual 255 for a date, a number and a suffix.
constexpr std::size_t max_file_name_size = 220;

// Every escaped name starts with this, and a category that does is escaped too. So a name such as
// "100%" stays as Scribe wrote it, and yet no escaped name equals a plain one.
constexpr std::string_view escaped_mark = "%%";

bool is_control(std::uint32_t code) { return code < 0x20 || code == 0x7f; }
bool breaks_path(char c) { return c == '/' || is_control(static_cast<unsigned char>(c)); }

}  // namespace

std::string_view trim(std::string_view text) {
  return boost::trim_copy_if(text, boost::is_space(std::locale::classic()));
}

std::string lower_case(std::string_view text) {
  return boost::to_lower_copy(std::string(text), std::locale::classic());
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  boost::replace_all(text, from, to);
  return text;
}

std::string printable(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  std::string text;
  for (const char* at = bytes.begin(); at != bytes.end();) {
    const char* next = at;
    const utf::code_point code = utf::utf_traits<char>::decode(next, bytes.end());
    if (code == utf::illegal || code == utf::incomplete || is_control(code) ||
        (code >= 0x80 && code < 0xa0)) {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(*at++));
    } else {
      text.append(at, next);
      at = next;
    }
  }
  return text;
}

std::string human_bytes(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} bytes", bytes);
  auto scaled = static_cast<double>(bytes) / 1000;
  std::string_view prefixes = "kMGT";
  for (; scaled >= 1000 && prefixes.size() > 1; prefixes.remove_prefix(1)) scaled /= 1000;
  return fmt::format("{:.1f} {}B", scaled, prefixes.front());
}

std::string file_name_for(std::string_view category, bool is_for_hdfs) {
  const bool breaks_hdfs =
      is_for_hdfs && (category.contains(':') || category == ".snapshot" || printable(category) != category);
  if (!breaks_hdfs && !category.empty() && category != "." && category != ".." &&
      category.size() <= max_file_name_size && !category.starts_with(escaped_mark) &&
      std::ranges::none_of(category, breaks_path)) {
    return std::string(category);
  }
  std::string name(escaped_mark);
  for (const char c : category) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_escaped = breaks_path(c) || c == '%' || (is_for_hdfs && (c == ':' || byte >= 0x80));
    name += is_escaped ? fmt::format("%{:02X}", byte) : std::string{c};
  }
  if (name.size() <= max_file_name_size) return name;
  return fmt::format("{}%-{:016x}{:016x}", name.substr(0, max_file_name_size - 34), hash(category),
                     hash(category, 1));
}

std::optional<std::string> category_for(std::string_view file_name) {
  std::string category(file_name);
  if (file_name.starts_with(escaped_mark)) {
    category.clear();
    for (std::size_t at = escaped_mark.size(); at < file_name.size(); ++at) {
      auto byte = static_cast<unsigned char>(file_name[at]);
      if (byte == '%') {
        const std::string_view digits = file_name.substr(at + 1, 2);
        std::from_chars(digits.begin(), digits.end(), byte, 16);
        at += 2;
      }
      category += static_cast<char>(byte);
    }
  }
  if (file_name_for(category) != file_name) return std::nullopt;
  return category;
}

}  // namespace scribed
