#include "programs/scribe_bench/load_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <string_view>
#include <vector>

namespace scribed {
namespace {

struct Percentile {
  std::string_view name;
  double percent;
};

constexpr auto percentiles = std::to_array<Percentile>({{.name = "p50", .percent = 50},
                                                        {.name = "p90", .percent = 90},
                                                        {.name = "p99", .percent = 99},
                                                        {.name = "p99.9", .percent = 99.9},
                                                        {.name = "max", .percent = 100}});

std::string list_percentiles(const LatencyHistogram& latency,
                             fmt::format_string<const std::string_view&, double> format) {
  if (latency.empty()) {
    return {};
  }
  std::vector<std::string> items;
  for (const auto& [name, percent] : percentiles) {
    const std::chrono::duration<double, std::milli> milliseconds = latency.percentile(percent);
    items.push_back(fmt::format(format, name, milliseconds.count()));
  }
  return fmt::to_string(fmt::join(items, ", "));
}

double per_second(std::uint64_t count, const LoadReport& report) {
  return count == 0 ? 0 : static_cast<double>(count) / report.elapsed.count();
}

}  // namespace

std::string format_as_text(const LoadReport& report) {
  std::string text = fmt::format(
      "messages   {} in {:.3f} s\n"
      "rate       {:.0f} messages/s, {:.1f} MB/s\n",
      report.messages, report.elapsed.count(), per_second(report.messages, report),
      per_second(report.bytes, report) / 1e6);
  if (report.try_later > 0 || !report.latency.empty()) {
    text += fmt::format("TRY_LATER  {} calls\n", report.try_later);
  }
  if (!report.latency.empty()) {
    text += fmt::format("latency    {}\n", list_percentiles(report.latency, "{} {:.3f} ms"));
  }
  return text;
}

std::string format_as_json(const LoadReport& report) {
  return fmt::format(R"({{"started_at": {:.6f}, "seconds": {:.6f}, "messages": {}, "bytes": {}, )"
                     R"("messages_per_second": {:.1f}, "try_later": {}, "latency_ms": {{{}}}}})"
                     "\n",
                     Seconds(report.started_at.time_since_epoch()).count(), report.elapsed.count(),
                     report.messages, report.bytes, per_second(report.messages, report), report.try_later,
                     list_percentiles(report.latency, R"("{}": {:.4f})"));
}

}  // namespace scribed
