#include "config/variables.h"

#include <fmt/core.h>

#include <algorithm>

namespace scribed {
namespace {

constexpr int max_default_depth = 8;

bool is_variable_name(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  return !name.empty() && !digits.contains(name.front()) && std::ranges::all_of(name, [&](char c) {
    return c == '_' || digits.contains(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  });
}

/// The index of the '}' that matches the first '{' of `text`.
std::size_t find_closing_brace(std::string_view text) {
  int depth = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (text[index] == '{') ++depth;
    if (text[index] == '}' && --depth == 0) return index;
  }
  return std::string_view::npos;
}

void append_expansion(std::string_view text, const ConfigSources& sources, int depth, Expansion& result) {
  for (std::size_t start = 0; (start = text.find("${")) != std::string_view::npos;) {
    const bool is_escaped = start > 0 && text[start - 1] == '$';
    result.text += text.substr(0, is_escaped ? start - 1 : start);
    text.remove_prefix(start);
    if (is_escaped) {
      result.text += "${";
      text.remove_prefix(2);
      continue;
    }
    const std::size_t end = find_closing_brace(text);
    const std::string_view reference = end == std::string_view::npos ? "" : text.substr(2, end - 2);
    const std::size_t separator = reference.find(":-");
    const std::string name(reference.substr(0, separator));
    if (!is_variable_name(name) || depth > max_default_depth) {
      result.errors.emplace_back("'${' must begin ${NAME} or ${NAME:-default}; write $${ for a literal ${");
      break;
    }
    const std::optional<std::string> value =
        sources.find_variable ? sources.find_variable(name) : std::nullopt;
    if (separator != std::string_view::npos && value.value_or("").empty()) {
      append_expansion(reference.substr(separator + 2), sources, depth + 1, result);
    } else if (value) {
      result.text += *value;
    } else {
      result.errors.push_back(fmt::format(
          "the environment variable {0} is not set; set it, or write ${{{0}:-default}}, or $${{{0}}} for "
          "the literal text",
          name));
      result.text += text.substr(0, end + 1);
    }
    text.remove_prefix(end + 1);
  }
  result.text += text;
}

}  // namespace

Expansion expand_variables(std::string_view text, const ConfigSources& sources) {
  Expansion result;
  append_expansion(text, sources, 0, result);
  return result;
}

std::size_t find_comment_start(std::string_view raw) {
  for (std::size_t index = 0; index < raw.size(); ++index) {
    if (raw[index] == '#') return index;
    const bool starts_word = index == 0 || raw[index - 1] == ' ' || raw[index - 1] == '\t';
    if (!starts_word || (raw[index] != '"' && raw[index] != '\'')) continue;
    if (const std::size_t end = raw.find(raw[index], index + 1); end != std::string_view::npos) index = end;
  }
  return raw.size();
}

}  // namespace scribed
