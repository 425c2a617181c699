#include "programs/scribed/man_page.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <ranges>
#include <vector>

#include "util/text.h"

namespace scribed {
namespace {

/// One roff text line, which cannot be taken for a request. Code is bold, and a link is its text.
std::string convert_inline_markdown(std::string_view markdown) {
  static const RE2 link(R"(\[([^\]]*)\]\([^)]*\))");
  static const RE2 code("`([^`]*)`");
  std::string text = replace_all(replace_all(std::string(markdown), "\\|", "|"), "\\", "\\e");
  text = replace_all(replace_all(std::move(text), "-", "\\-"), "…", "...");
  RE2::GlobalReplace(&text, link, R"(\1)");
  RE2::GlobalReplace(&text, code, R"(\\fB\1\\fR)");
  return "\\&" + text;
}

/// The cells are the key, optionally its kind and default, and the help.
std::string convert_table_row(std::string_view row) {
  std::vector<std::string> cells;
  for (const auto cell : std::views::split(row.substr(2, row.size() - 4), std::string_view(" | ")))
    cells.push_back(convert_inline_markdown(std::string_view(cell)));
  std::string tag = cells.front();
  if (cells.size() >= 4)
    tag += fmt::format(" ({}{})", cells[1], cells[2] == "\\&" ? "" : "; default " + cells[2]);
  return fmt::format(".TP\n{}\n{}\n", tag, cells.back());
}

}  // namespace

std::string convert_reference_to_roff(std::string_view markdown) {
  std::string roff;
  for (const auto part : std::views::split(markdown.substr(markdown.find("\n## ")), '\n')) {
    const std::string_view line(part);
    if (line.starts_with("## ")) {
      roff += fmt::format(".SS {}\n", convert_inline_markdown(line.substr(3)));
    } else if (line.starts_with("| `")) {
      roff += convert_table_row(line);
    } else if (!line.empty() && !line.starts_with('|')) {
      roff += convert_inline_markdown(line) + "\n";
    }
  }
  return roff;
}

}  // namespace scribed
