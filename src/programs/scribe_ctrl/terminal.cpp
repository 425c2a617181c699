#include "programs/scribe_ctrl/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "util/error.h"

#define NCURSES_NOMACROS
#include <curses.h>

namespace scribed {
namespace {

constexpr int control_c = 3;

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): for a signal handler.
volatile std::sig_atomic_t is_quit_requested = 0;

/// The number of a colour pair is the value of its Color.
void define_color_pairs() {
  start_color();
  use_default_colors();
  init_pair(std::to_underlying(Color::red), COLOR_RED, -1);
  init_pair(std::to_underlying(Color::green), COLOR_GREEN, -1);
  init_pair(std::to_underlying(Color::yellow), COLOR_YELLOW, -1);
  init_pair(std::to_underlying(Color::cyan), COLOR_CYAN, -1);
}

attr_t get_attribute(Emphasis emphasis) {
  switch (emphasis) {
    case Emphasis::bold:
      return A_BOLD;
    case Emphasis::dim:
      return A_DIM;
    case Emphasis::inverse:
      return A_REVERSE;
    case Emphasis::none:
      break;
  }
  return A_NORMAL;
}

Key translate_key(int code) {
  switch (code) {
    case 'q':
    case control_c:
      return Key::quit;
    case '\t':
      return Key::next_view;
    case 's':
      return Key::sort;
    case 'k':
    case KEY_UP:
      return Key::up;
    case 'j':
    case KEY_DOWN:
      return Key::down;
    case KEY_PPAGE:
      return Key::page_up;
    case ' ':
    case KEY_NPAGE:
      return Key::page_down;
    case 'g':
    case KEY_HOME:
      return Key::home;
    case 'G':
    case KEY_END:
      return Key::end;
    default:
      return Key::none;
  }
}

}  // namespace

Terminal::Terminal() {
  std::setlocale(LC_CTYPE, "C.UTF-8");  // the text is UTF-8 in every locale
  if (!newterm(nullptr, stdout, stdin)) {
    const char* type = std::getenv("TERM");
    throw Error("terminfo has no entry for TERM={}; set TERM, or use --once", type ? type : "");
  }
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, [](int) { is_quit_requested = 1; });
  raw();
  noecho();
  keypad(stdscr, true);
  curs_set(0);
  define_color_pairs();
}

Terminal::~Terminal() {
  flushinp();
  endwin();
}

ScreenSize Terminal::size() const {
  return {static_cast<std::size_t>(COLS), static_cast<std::size_t>(LINES)};
}

void Terminal::draw(const std::vector<ScreenLine>& lines) {
  erase();
  for (int row = 0; row < LINES && std::cmp_less(row, lines.size()); ++row) {
    move(row, 0);
    clrtobot();  // ncurses wraps a line that is too long
    for (const TextSpan& span : lines[row]) {
      attr_set(get_attribute(span.emphasis), std::to_underlying(span.color), nullptr);
      if (addstr(span.text.c_str()) == ERR || getcury(stdscr) != row) break;
    }
  }
  refresh();
}

Key Terminal::wait_for_key(Duration time) {
  if (is_quit_requested) return Key::quit;
  // A signal just before getch() does not interrupt it, so the timeout is bounded.
  const Duration bounded_time = std::clamp<Duration>(time, Duration::zero(), std::chrono::seconds(1));
  timeout(static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(bounded_time).count()));
  const int code = getch();
  const bool is_disconnected = code == ERR && !isatty(STDIN_FILENO);
  return is_quit_requested || is_disconnected ? Key::quit : translate_key(code);
}

}  // namespace scribed
