#include "inputs/redis/lag_monitor.h"

namespace scribed::redis {
namespace {

constexpr std::chrono::seconds lag_query_interval{1};
// Longer than the usual scrape intervals.
constexpr std::chrono::minutes lag_watch_duration{10};

/// `fields` alternates names and values.
std::optional<Value> find_group_field(Value fields, std::string_view name) {
  for (std::size_t index = 0; index + 1 < fields.size(); index += 2) {
    if (fields[index].text() == name) return fields[index + 1];
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> LagMonitor::get_lag() {
  const auto type = context_.options.data_type;
  if (type != InputOptions::DataType::list && type != InputOptions::DataType::stream) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  watch_end_ = context_.env.clock.now() + lag_watch_duration;
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { run_queries(stop); });
  requested_.notify_one();
  return lag_;
}

void LagMonitor::run_queries(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto is_watched = [this] { return context_.env.clock.now() < watch_end_; };
  while (requested_.wait(lock, stop, is_watched) && !stop.stop_requested()) {
    lock.unlock();
    const std::optional<std::uint64_t> lag = query_lag();
    lock.lock();
    lag_ = lag;
    requested_.wait_for(lock, stop, lag_query_interval, [] { return false; });
    if (!is_watched()) lag_.reset();
  }
}

std::optional<std::uint64_t> LagMonitor::query_lag() try {
  const InputOptions& options = context_.options;
  Request request(options.key);
  if (options.data_type == InputOptions::DataType::list)
    return context_.client.run(request.add({"LLEN", options.key}))[0].integer();
  const Replies replies = context_.client.run(request.add({"XINFO", "GROUPS", options.key}));
  for (const Value group : replies[0]) {
    const std::optional<Value> name = find_group_field(group, "name");
    const std::optional<Value> lag = find_group_field(group, "lag");  // from Redis 7 on
    if (name && name->text() == options.group && lag && !lag->is_nil()) return lag->integer();
  }
  return std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;  // the reader reports an outage
}

}  // namespace scribed::redis
