#include "programs/scribe_ctrl/top_command.h"

#include <unistd.h>

#include <thread>

#include "programs/scribe_ctrl/admin_client.h"
#include "programs/scribe_ctrl/top_view.h"

namespace scribed {
namespace {

boost::json::value fetch_status(const ServerLocator& server) {
  std::string report;
  connect_admin(server, std::chrono::seconds(10)).getStatusJson(report);
  return parse_reply(report);
}

std::size_t moved(std::size_t selected, Key key, std::size_t page, std::size_t rows) {
  if (key == Key::up) selected -= std::min<std::size_t>(selected, 1);
  if (key == Key::page_up) selected -= std::min(selected, page);
  if (key == Key::down) ++selected;
  if (key == Key::page_down) selected += page;
  if (key == Key::home || key == Key::sort || key == Key::next_view) selected = 0;
  if (key == Key::end) selected = rows;
  return std::min(selected, std::max<std::size_t>(rows, 1) - 1);
}

void watch(TopModel& model, const ServerLocator& server, Duration interval) {
  const SystemClock clock;
  Terminal terminal;
  std::string error_text;
  std::size_t selected = 0;
  TimePoint due = clock.now() + interval;
  for (Key key = Key::none; key != Key::quit; key = terminal.wait_for_key(due - clock.now())) {
    if (clock.now() >= due) {
      // A selection that the user has moved stays on its category when the order changes.
      const std::string followed = selected > 0 ? model.get_rows()[selected].name : "";
      try {
        model.update(fetch_status(server));
        error_text.clear();
      } catch (const std::exception& error) {
        error_text = explain(error);
      }
      const auto row = std::ranges::find(model.get_rows(), followed, &TopModel::Row::name);
      if (selected > 0 && row != model.get_rows().end()) selected = row - model.get_rows().begin();
      due = clock.now() + interval;
    }
    if (key == Key::sort) model.toggle_order();
    if (key == Key::next_view) model.select_next_view();
    const ScreenSize size = terminal.size();
    selected = moved(selected, key, page_length(size), model.get_rows().size());
    terminal.draw(draw_screen(model, size, selected, error_text));
  }
}

}  // namespace

void run_top(const TopCommand& command, const ServerLocator& server, Format format) {
  if (format == Format::json) return print_json(fetch_status(server));
  const auto interval = std::chrono::round<Duration>(std::chrono::duration<double>(command.interval_seconds));
  TopModel model(command.match,
                 static_cast<TopModel::View>(std::ranges::find(TopModel::view_names, command.view) -
                                             TopModel::view_names.begin()));
  model.update(fetch_status(server));
  if (!command.once && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) return watch(model, server, interval);
  std::this_thread::sleep_for(interval);
  model.update(fetch_status(server));
  for (const std::string& line : draw_report(model)) fmt::print("{}\n", line);
}

}  // namespace scribed
