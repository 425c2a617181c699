#include "programs/scribe_ctrl/top_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "util/text.h"

namespace scribed {
namespace {

namespace json = boost::json;

constexpr std::size_t head_lines = 4;
constexpr std::size_t max_detail_lines = 8;
constexpr std::size_t state_width = 8;
constexpr std::size_t row_gap_width = 8;
// Below this, the table omits some figures to leave room for the cause of an error.
constexpr std::size_t wide_screen_columns = 110;

using View = TopModel::View;

Color get_state_color(std::string_view state) {
  if (state == "ok" || state == "active" || state == "ALIVE") return Color::green;
  return state == "failing" ? Color::red : Color::yellow;
}

ScreenLine make_line(std::string text, Color color = Color::normal, Emphasis emphasis = Emphasis::none) {
  return {TextSpan{std::move(text), color, emphasis}};
}

/// In columns, as fmt reckons them when it pads.
std::size_t width_of(std::string_view text) {
  const std::size_t roomy = 2 * text.size() + 1;
  return roomy - (fmt::formatted_size("{:<{}}", text, roomy) - text.size());
}

std::string fit(std::string_view text, std::size_t width) {
  std::string cut(text);
  for (std::size_t characters = width; width_of(cut) > width && characters > 0;)
    cut = fmt::format("{:.{}}…", text, --characters);
  return width == 0 ? "" : fmt::format("{:<{}}", cut, width);
}

std::string count(double value) {
  if (value < 9999.5) return fmt::format("{:.{}f}", value, value > 0 && value < 1 ? 1 : 0);
  std::string_view prefixes = "kMGT";
  for (value /= 1000; value >= 999.95 && prefixes.size() > 1; prefixes.remove_prefix(1)) value /= 1000;
  return fmt::format("{:.1f}{}", value, prefixes.front());
}

std::string time_span(std::uint64_t milliseconds) {
  const std::uint64_t s = milliseconds / 1000;
  if (s < 60) return fmt::format("{}s", s);
  if (s < 3600) return fmt::format("{}m{:02}s", s / 60, s % 60);
  if (s < 86400) return fmt::format("{}h{:02}m", s / 3600, s / 60 % 60);
  return fmt::format("{}d{:02}h", s / 86400, s / 3600 % 24);
}

std::string rate(const TopModel::Rates& rates) { return rates.empty() ? "-" : count(rates.back()); }

std::string graph(const TopModel::Rates& rates, std::size_t width) {
  constexpr std::array bars{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
  const std::size_t shown = std::min(width, rates.size());
  std::string text(width - shown, ' ');
  const auto first = rates.end() - static_cast<std::ptrdiff_t>(shown);
  const double peak = shown == 0 ? 0 : *std::max_element(first, rates.end());
  for (auto at = first; at != rates.end(); ++at)
    text += bars[peak > 0 ? static_cast<std::size_t>(std::ceil(*at / peak * 7)) : 0];
  return text;
}

std::vector<std::string> stores_of(const json::value& category) {
  std::vector<std::string> lines;
  for (const json::value& store : category.at("stores").as_array())
    std::ranges::move(draw_tree(store), std::back_inserter(lines));
  for (const json::value& queue : category.at("shared_queues").as_array())
    lines.push_back("in the shared queue " + printable(queue.as_string()));
  return lines;
}

/// What is wrong with it, or else where it goes.
std::string remark(const json::value& category) {
  std::string error = text_at(category, "last_error");
  if (!error.empty() && category.at("state") != "ok") return error;
  const std::vector<std::string> stores = stores_of(category);
  if (stores.size() < 2 || !stores[1].starts_with("├─ ")) return stores.empty() ? "" : stores[0];
  return stores[0] + " → " + stores[1].substr(std::string_view("├─ ").size());
}

std::string format_size(std::uint64_t size) { return replace_all(human_bytes(size), "bytes", "B"); }

std::string format_byte_rate(const TopModel::Rates& rates) {
  return rates.empty() ? "-" : format_size(static_cast<std::uint64_t>(rates.back()));
}

/// The columns of one row, or of the header.
struct RowCells {
  std::string name;
  std::string message_rate;
  std::string message_count;
  std::string byte_rate;
  std::string backlog;
  std::string age;
  std::string state;
  std::string remark;

  std::string format_figures(bool is_wide) const {
    return is_wide ? fmt::format("{:>7} {:>8} {:>9} {:>9} {:>6}", message_rate, message_count, byte_rate,
                                 backlog, age)
                   : fmt::format("{:>7} {:>9} {:>6}", message_rate, backlog, age);
  }
};

RowCells get_header_cells(View view) {
  if (view == View::categories)
    return {"CATEGORY", "MSG/S", "RECEIVED", "OUT/S", "BACKLOG", "AGE", "STATE", "STORE OR ERROR"};
  if (view == View::inputs)
    return {"INPUT", "MSG/S", "RECEIVED", "IN/S", "UNREAD", "IDLE", "STATE", "DETAILS"};
  return {"SENDER", "MSG/S", "RECEIVED", "IN/S", "TOTAL", "IDLE", "STATE", ""};
}

/// Empty unless it has files or a lag.
std::vector<std::string> describe_input(const json::value& input) {
  std::vector<std::string> lines;
  for (const json::value& glob : input.at("unmatched_globs").as_array())
    lines.push_back("no file matches " + printable(glob.as_string()));
  if (input.as_object().contains("unread_messages"))
    lines.push_back(fmt::format("{} unread messages", number_at(input, "unread_messages")));
  if (const std::uint64_t file_count = number_at(input, "file_count"))
    lines.push_back(fmt::format("{} file{}", file_count, file_count == 1 ? "" : "s"));
  for (const json::value& file : input.at("files").as_array()) {
    lines.push_back(fmt::format("{}: offset {}, {} unread", text_at(file, "path"), number_at(file, "offset"),
                                format_size(number_at(file, "unread_bytes"))));
  }
  return lines;
}

RowCells get_row_cells(const TopModel::Row& row, View view) {
  const json::value& item = *row.item;
  const bool is_category = view == View::categories;
  const std::uint64_t message_count =
      is_category ? number_at(item.at("counters"), "received_good") : number_at(item, "messages");
  const std::uint64_t backlog =
      number_at(item, is_category ? "backlog_bytes" : (view == View::inputs ? "unread_bytes" : "bytes"));
  const std::uint64_t age = number_at(item, is_category ? "age_ms" : "idle_ms");
  const std::vector<std::string> details =
      view == View::inputs ? describe_input(item) : std::vector<std::string>();
  return {row.name,
          rate(*row.message_rates),
          count(static_cast<double>(message_count)),
          format_byte_rate(*row.byte_rates),
          backlog > 0 ? format_size(backlog) : "-",
          age >= 1000 ? time_span(age) : "-",
          text_at(item, "state"),
          is_category ? remark(item) : (details.empty() ? "" : details.front())};
}

/// An error reads "OBJECT: ACTION: CAUSE", so it loses its leading parts until it fits.
std::string fit_error(std::string_view text, std::size_t width) {
  for (std::size_t colon = 0; width_of(text) > width && (colon = text.find(": ")) != std::string_view::npos;)
    text.remove_prefix(colon + 2);
  return fit(text, width);
}

std::size_t name_width(const TopModel& model, std::size_t maximum) {
  std::size_t width = 8;
  for (const TopModel::Row& row : model.get_rows()) width = std::max(width, width_of(row.name));
  return std::max<std::size_t>(8, std::min(width, maximum));
}

std::string identity(const json::value& status) {
  return fmt::format("scribed {} on {}:{}, up {}", text_at(status, "version"), text_at(status, "host"),
                     number_at(status, "port"), time_span(number_at(status, "uptime_ms")));
}

std::string format_totals(const TopModel& model) {
  const auto format_member = [&](const char* key) { return format_size(number_at(model.get_status(), key)); };
  return fmt::format(
      "{} msg/s  in {}/s  out {}/s  backlog {}  disk free {}  memory {}  journal {}",
      rate(model.get_message_rates()), format_byte_rate(model.get_received_byte_rates()),
      format_byte_rate(model.get_written_byte_rates()), format_member("backlog_bytes"),
      model.get_status().as_object().contains("disk_free_bytes") ? format_member("disk_free_bytes") : "-",
      format_member("memory_bytes"), format_member("journal_bytes"));
}

std::string first_warning(const json::value& status) {
  if (status.at("last_reload_failed").as_bool() && status.at("complaints").as_array().empty())
    return "the last reload failed; the config from before it is running";
  const std::uint64_t all = number_at(status, "complaint_count");
  if (all == 0) return "";
  return (all > 1 ? fmt::format("{} warnings, such as ", all) : "") +
         printable(status.at("complaints").at(0).as_string());
}

std::size_t detail_lines(const ScreenSize& size) { return std::min(max_detail_lines, size.rows / 3); }

/// On at most two lines, broken at a space.
std::vector<std::string> wrap(const std::string& text, std::size_t width) {
  const std::size_t space = text.rfind(' ', width);
  if (width_of(text) <= width || space == std::string::npos) return {text};
  return {text.substr(0, space), " " + text.substr(space)};
}

void add_details(std::vector<ScreenLine>& lines, const TopModel::Row& row, View view,
                 const ScreenSize& size) {
  std::vector<std::string> details = view == View::inputs ? describe_input(*row.item) : stores_of(*row.item);
  const std::string error = text_at(*row.item, "last_error");
  const std::string error_age =
      row.item->as_object().contains("last_error_age_ms")
          ? fmt::format(" {} ago", time_span(number_at(*row.item, "last_error_age_ms")))
          : "";
  const auto errors = error.empty() ? std::vector<std::string>()
                                    : wrap(fmt::format("last error{}: {}", error_age, error), size.columns);
  const std::size_t room = detail_lines(size) - 1 - errors.size();
  if (details.size() > room) {
    details.resize(room);
    details.back() = view == View::inputs ? "… top --json lists more" : "… scribe_ctrl route shows them all";
  }
  std::string title = "── " + row.name + " ";
  while (width_of(title) < size.columns) title += "─";
  lines.push_back(make_line(fit(title, size.columns), Color::normal, Emphasis::dim));
  for (const std::string& line : details) lines.push_back(make_line(fit(line, size.columns)));
  for (const std::string& line : errors) lines.push_back(make_line(fit(line, size.columns), Color::yellow));
}

}  // namespace

std::size_t page_length(const ScreenSize& size) {
  const std::size_t others = head_lines + detail_lines(size) + 1;
  return std::max(size.rows, others + 1) - others;
}

std::vector<std::string> draw_report(const TopModel& model) {
  const json::value& status = model.get_status();
  const std::size_t names = name_width(model, 40);
  const auto format_row = [&](const RowCells& cells) {
    return fmt::format("{:<{}} {}  {:<{}}  {}", cells.name, names, cells.format_figures(true), cells.state,
                       state_width, cells.remark);
  };
  std::vector<std::string> lines{text_at(status, "status") + "  " + identity(status), format_totals(model),
                                 first_warning(status), format_row(get_header_cells(model.get_view()))};
  for (const TopModel::Row& row : model.get_rows())
    lines.push_back(format_row(get_row_cells(row, model.get_view())));
  return lines;
}

std::vector<ScreenLine> draw_screen(const TopModel& model, const ScreenSize& size, std::size_t selected,
                                    const std::string& error_text) {
  const json::value& status = model.get_status();
  const View view = model.get_view();
  const bool is_wide = size.columns >= wide_screen_columns;
  const RowCells titles = get_header_cells(view);
  const std::size_t names = name_width(model, size.columns / (view == View::senders ? 2 : 4));
  const std::size_t fixed_width = names + titles.format_figures(is_wide).size() + state_width + row_gap_width;
  // The graphs get a share of the remaining width only if a remark stays readable.
  const std::size_t left = size.columns - std::min(size.columns, fixed_width);
  const std::size_t graphs = left < 32 ? 0 : std::min<std::size_t>(left / 4, 30);
  const std::size_t remarks = left - graphs;
  const auto make_row = [](const TextSpan& name, const TextSpan& bars, const TextSpan& numbers,
                           const TextSpan& state, const TextSpan& rest) {
    return ScreenLine{{" "}, name, {"  "}, bars, {" "}, numbers, {"  "}, state, {"  "}, rest};
  };
  ScreenLine header = make_row({fit(titles.name, names)}, {fit("", graphs)}, {titles.format_figures(is_wide)},
                               {fit(titles.state, state_width)}, {fit(titles.remark, remarks)});
  for (TextSpan& span : header) span.emphasis = Emphasis::inverse;

  const std::string health = error_text.empty() ? text_at(status, "status") : "NO ANSWER";
  std::vector<ScreenLine> lines{
      ScreenLine{
          {" " + health + " ", error_text.empty() ? get_state_color(health) : Color::red, Emphasis::inverse},
          {" " + identity(status), Color::normal, Emphasis::bold}},
      make_line(fit(format_totals(model), size.columns)),
      make_line(fit_error(error_text.empty() ? first_warning(status) : error_text, size.columns),
                Color::yellow),
      header};

  const std::vector<TopModel::Row>& rows = model.get_rows();
  const std::size_t page = page_length(size);
  const std::size_t first = selected / page * page;
  const std::size_t end = std::min(rows.size(), first + page);
  for (std::size_t i = first; i < end; ++i) {
    const RowCells cells = get_row_cells(rows[i], view);
    const bool is_ok = cells.state == "ok";
    lines.push_back(
        make_row({fit(cells.name, names), Color::normal, i == selected ? Emphasis::inverse : Emphasis::none},
                 {graph(*rows[i].message_rates, graphs), Color::cyan}, {cells.format_figures(is_wide)},
                 {fit(cells.state, state_width), get_state_color(cells.state)},
                 {is_ok ? fit(cells.remark, remarks) : fit_error(cells.remark, remarks), Color::normal,
                  is_ok ? Emphasis::dim : Emphasis::none}));
  }
  const std::string_view view_name = TopModel::view_names[std::to_underlying(view)];
  if (rows.empty()) lines.push_back(make_line(fmt::format(" no {}", view_name)));
  if (!rows.empty() && detail_lines(size) >= 4 && view != View::senders) {
    lines.resize(head_lines + std::min(page, rows.size() + 1));
    add_details(lines, rows[selected], view, size);
  }
  lines.resize(size.rows - 1);
  lines.push_back(make_line(
      fmt::format("{}-{} of {} {}   ↑↓ select   Tab view   s sort by {}   q quit", std::min(first + 1, end),
                  end, rows.size(), view_name, model.is_by_name() ? "state" : "name"),
      Color::normal, Emphasis::dim));
  return lines;
}

}  // namespace scribed
