#include "storage/damage_report.h"

namespace scribed {
namespace {

constexpr Duration loss_warning_duration = std::chrono::hours(1);

void count_lost_bytes(Environment& env, std::string_view category, std::uint64_t byte_count) {
  if (category.empty()) return env.counters.overall().add(Counter::bytes_lost, byte_count);
  env.counters.of(category)->add(Counter::bytes_lost, byte_count);
}

}  // namespace

void report_lost_bytes(Environment& env, std::string_view category, std::uint64_t byte_count,
                       const std::string& path, std::string_view cause) {
  count_lost_bytes(env, category, byte_count);
  env.health.add_incident(fmt::format("{} of {} are lost: {}", human_bytes(byte_count), path, cause),
                          [&clock = env.clock, deadline = env.clock.now() + loss_warning_duration] {
                            return clock.now() < deadline;
                          });
}

void keep_damaged_file(Environment& env, std::string_view category, std::uint64_t byte_count,
                       const std::string& path) {
  const std::string kept_path = path + std::string(kept_file_suffix);
  env.files.rename(path, kept_path);
  count_lost_bytes(env, category, byte_count);
  env.log.warning("{} of {} are lost: the file is damaged", human_bytes(byte_count), path);
  report_kept_file(env, kept_path);
}

void report_kept_file(Environment& env, const std::string& path) {
  env.health.add_incident(
      fmt::format("{} is damaged and was not delivered in full; remove it to end this warning", path),
      [&files = env.files, path] {
        try {
          return files.info(path).has_value();
        } catch (const std::exception&) {
          return true;
        }
      });
}

}  // namespace scribed
