#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

namespace scribed {

enum class Level { debug, info, warning, error };

/// The fields by which a program selects log lines.
struct LogEvent {
  std::string_view name;
  std::string_view category{};
};

/// The server's own log: a line per change of state, never per batch. Safe to call from any thread.
/// Implementations escape control bytes, so users' text may be passed as it is.
class Log {
 public:
  virtual ~Log() = default;
  virtual void write(Level level, std::string_view line) = 0;
  virtual void write_event(Level level, const LogEvent& /*event*/, std::string_view line) {
    write(level, line);
  }

  template <class... Args>
  void debug(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void info(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::info, fmt::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void warning(fmt::format_string<Args...> format, Args&&... args) {
    write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
  }
};

}  // namespace scribed
