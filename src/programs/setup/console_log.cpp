#include "programs/setup/console_log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <boost/json/serialize.hpp>
#include <utility>

#include "util/text.h"

namespace scribed {
namespace {

std::shared_ptr<spdlog::logger> make_logger(std::string pattern) {
  auto logger =
      std::make_shared<spdlog::logger>("scribed", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_pattern(std::move(pattern));
  logger->set_level(spdlog::level::debug);
  return logger;
}

std::string quote_json(std::string_view text) {
  return boost::json::serialize(boost::json::string_view(text));
}

}  // namespace

LogOptions read_log_options(Options& options) {
  constexpr std::array levels{Level::info, Level::debug, Level::warning, Level::error};
  return {
      levels[options.choice<std::size_t>("log_level", {"info", "debug", "warning", "error"},
                                         "The least that the server's own log shows.")],
      options.choice(
          "log_format", {"text", "json"},
          "With `json`, each line is an object with `time`, `level`, `event`, `category` and `message`.") ==
          "json"};
}

ConsoleLog::ConsoleLog()
    : text_(make_logger("%Y-%m-%dT%H:%M:%S.%e%z %l %v")),
      json_(make_logger(R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l",%v})")) {}

void ConsoleLog::write_event(Level level, const LogEvent& event, std::string_view line) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  const LogOptions options = options_;
  if (level < options.level) return;
  std::string text = printable(line);
  if (options.is_json) {
    text = fmt::format(R"("event":"{}","category":{},"message":{})", event.name,
                       event.category.empty() ? "null" : quote_json(printable(event.category)),
                       quote_json(text));
  }
  (options.is_json ? json_ : text_)->log(levels[std::to_underlying(level)], spdlog::string_view_t(text));
}

}  // namespace scribed
