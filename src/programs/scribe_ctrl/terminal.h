#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/clock.h"

namespace scribed {

enum class Key { none, quit, up, down, page_up, page_down, home, end, sort, next_view };

enum class Color : std::uint8_t { normal, red, green, yellow, cyan };
enum class Emphasis : std::uint8_t { none, bold, dim, inverse };

/// UTF-8 text without control characters, in one style.
struct TextSpan {
  std::string text;
  Color color = Color::normal;
  Emphasis emphasis = Emphasis::none;
};

using ScreenLine = std::vector<TextSpan>;

struct ScreenSize {
  std::size_t columns;
  std::size_t rows;
};

/// The whole screen of the terminal on standard input and output, which it gives back as it was.
class Terminal {
 public:
  /// Throws if terminfo does not know $TERM.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  ScreenSize size() const;

  /// Clips `lines` to the screen.
  void draw(const std::vector<ScreenLine>& lines);

  /// Returns `none` after `time` or when the window changes, and `quit` for a signal that would end us.
  Key wait_for_key(Duration time);
};

}  // namespace scribed
