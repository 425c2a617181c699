#include "programs/scribe_ctrl/server_commands.h"

#include <fmt/core.h>

#include <random>
#include <thread>

#include "programs/scribe_ctrl/admin_client.h"
#include "util/text.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;
namespace fb303 = facebook::fb303;
namespace json = boost::json;

constexpr Duration between_samples = 100ms;

int print_status(AdminClient& client, Format format) {
  const fb303::fb_status::type status = client.getStatus();
  std::string details;
  client.getStatusDetails(details);
  if (format == Format::json) {
    print_json(json::object{{"status", fb303::to_string(status)}, {"details", printable(details)}});
  } else {
    fmt::print("{}{}{}\n", fb303::to_string(status), details.empty() ? "" : " - ", printable(details));
  }
  return status == fb303::fb_status::ALIVE ? exit_alive : exit_failed;
}

void print_counters(AdminClient& client, Format format) {
  std::map<std::string, std::int64_t> counters;
  client.getCounters(counters);
  json::object object;
  for (const auto& [name, value] : counters) {
    if (format == Format::json) object[printable(name)] = value;
    if (format == Format::text) fmt::print("{}: {}\n", printable(name), value);
  }
  if (format == Format::json) print_json(object);
}

int reload(AdminClient& client, Format format) {
  admin::ReloadReport report;
  try {
    client.reload(report);
  } catch (const std::exception& error) {
    if (!is_unknown_method(error)) throw;
    client.reinitialize();
    report.ok = true;
    report.lines = {"asked for a reload; this server does not say how it went, so see its log"};
  }
  json::array lines;
  for (const std::string& line : report.lines) {
    lines.emplace_back(printable(line));
    if (format == Format::text) fmt::print(report.ok ? stdout : stderr, "{}\n", printable(line));
  }
  if (format == Format::json) print_json(json::object{{"ok", report.ok}, {"lines", lines}});
  return report.ok ? 0 : exit_failed;
}

void stop_server(AdminClient& client) {
  try {
    client.authorizeShutdown();
  } catch (const std::exception& error) {
    if (!is_unknown_method(error)) throw;
  }
  client.shutdown();
}

}  // namespace

int run_fb303_command(const std::string& command, const ServerLocator& server, Format format) {
  AdminClient client = connect_admin(server);
  const auto print = [&](const auto& value) {
    format == Format::json ? print_json(json::object{{command, value}}) : fmt::print("{}\n", value);
  };
  if (command == "status") return print_status(client, format);
  if (command == "health") return print_status(client, format) == exit_alive ? 0 : exit_failed;
  if (command == "reload") return reload(client, format);
  if (command == "counters") {
    print_counters(client, format);
  } else if (command == "name" || command == "version") {
    std::string text;
    command == "name" ? client.getName(text) : client.getVersion(text);
    print(printable(text));
  } else if (command == "alive") {
    print(client.aliveSince());
  } else {
    stop_server(client);
  }
  return 0;
}

int run_tap(const std::string& pattern, std::uint64_t count, const ServerLocator& server, Format format) {
  AdminClient client = connect_admin(server);
  std::random_device device;
  const auto id = std::uniform_int_distribution<std::int64_t>()(device);
  std::vector<admin::TappedMessage> sample;
  client.tap(sample, id, pattern);
  fmt::print(stderr, "sampling {} on {}\n", printable(pattern), describe_server(server));
  for (std::uint64_t printed = 0; std::fflush(stdout) == 0;) {
    std::this_thread::sleep_for(between_samples);
    client.tap(sample, id, pattern);
    for (const admin::TappedMessage& message : sample) {
      print_message(message.category, message.text, format, message.size);
      if (message.skipped_count > 0) {
        std::fflush(stdout);
        fmt::print(stderr, "skipped {} messages; `scribe_ctrl cat --follow` skips none\n",
                   message.skipped_count);
      }
      if (++printed == count) return 0;
    }
  }
  return exit_failed;
}

}  // namespace scribed
