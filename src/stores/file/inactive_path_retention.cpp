#include "stores/file/inactive_path_retention.h"

#include <algorithm>

#include "api/output_pattern.h"
#include "api/routes.h"

namespace scribed {
namespace {

constexpr std::size_t max_manager_count = 1024;
// A search blocks the queue, so it may take a twentieth of the time.
constexpr int min_interval_per_search_time = 20;

}  // namespace

InactivePathRetention::InactivePathRetention(Environment& env, const FileOptions& options, Output pattern)
    : env_(env), options_(options), pattern_(std::move(pattern)), files_(options.file_system(env)) {}

Duration InactivePathRetention::apply(const std::function<bool(const Output&)>& is_active) {
  const TimePoint start = env_.clock.now();
  Duration interval = options_.retention.get_interval();
  std::map<std::string, RetentionManager> previous = std::exchange(managers_, {});
  for (const Output& output : find_matching_outputs(*files_, env_.log, pattern_)) {
    const std::string identity = identity_of(output);
    if (is_active(output) || env_.claims.is_taken(identity)) continue;
    std::vector<SeriesFile> closed = FileSeries(*files_, output, std::nullopt).list_closed({});
    if (!has_work(output, closed)) continue;
    if (!managers_.insert(previous.extract(identity)).inserted) {
      if (managers_.size() >= max_manager_count) {
        interval = std::chrono::seconds(1);
        continue;
      }
      managers_.try_emplace(identity, env_, files_, options_, output);
    }
    managers_.at(identity).apply(std::move(closed), 0);
  }
  return std::max(interval, min_interval_per_search_time * (env_.clock.now() - start));
}

void InactivePathRetention::cancel(const Output& output) { managers_.erase(identity_of(output)); }

bool InactivePathRetention::has_work(const Output& output, std::span<const SeriesFile> closed) const {
  const RetentionPolicy& policy = options_.retention;
  std::uint64_t total_size = 0;
  return std::ranges::any_of(closed, [&](const SeriesFile& file) {
    if (policy.compression != Compression::none && file.suffix.empty()) return true;
    if (!policy.has_limit()) return false;
    const std::optional<FileInfo> info = files_->info(join_path(output.directory, file.text()));
    if (!info || !info->regular) return false;
    total_size += info->size;
    return policy.is_expired(*info, env_.clock.wall_time()) || policy.exceeds_size(total_size);
  });
}

}  // namespace scribed
