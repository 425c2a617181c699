#pragma once

#include <atomic>
#include <memory>

#include "config/options.h"
#include "telemetry/log.h"

namespace spdlog {
class logger;
}

namespace scribed {

struct LogOptions {
  Level level = Level::info;
  bool is_json = false;
};

LogOptions read_log_options(Options& options);

/// Writes to standard error, one line a call.
class ConsoleLog final : public Log {
 public:
  ConsoleLog();

  /// Safe while other threads write.
  void configure(const LogOptions& options) { options_ = options; }

  void write(Level level, std::string_view line) override { write_event(level, {"other"}, line); }
  void write_event(Level level, const LogEvent& event, std::string_view line) override;

 private:
  std::shared_ptr<spdlog::logger> text_;
  std::shared_ptr<spdlog::logger> json_;
  std::atomic<LogOptions> options_;
};

}  // namespace scribed
