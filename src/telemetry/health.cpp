#include "telemetry/health.h"

#include <algorithm>
#include <ranges>

#include "util/text.h"

namespace scribed {

namespace {

// Further incidents are only logged.
constexpr std::size_t max_incident_count = 100;
constexpr std::size_t max_last_error_count = 10'000;

LogEvent make_condition_event(std::string_view name, std::string_view subject) {
  constexpr std::string_view prefix = "category ";
  return {name, subject.starts_with(prefix) ? subject.substr(prefix.size()) : ""};
}

}  // namespace

std::vector<std::string> Health::get_warnings() {
  std::unique_lock lock(mutex_);
  std::vector<std::string> lines(std::from_range, warnings_ | std::views::values);
  const auto incidents = incidents_;
  lock.unlock();  // `is_open` may wait for a disk
  for (const auto& [line, is_open] : incidents) {
    if (is_open()) {
      lines.push_back(line);
    } else {
      const std::scoped_lock erase_lock(mutex_);
      incidents_.erase(line);
    }
  }
  std::ranges::sort(lines);
  return lines;
}

std::map<std::string, Health::LastError> Health::get_last_errors() {
  const std::scoped_lock lock(mutex_);
  return last_errors_;
}

void Health::add_incident(std::string_view line, std::function<bool()> is_open) {
  const std::string text = printable(line);
  {
    const std::scoped_lock lock(mutex_);
    if (incidents_.contains(text)) return;
    if (incidents_.size() < max_incident_count) incidents_.emplace(text, std::move(is_open));
  }
  log_.write_event(Level::warning, {"incident"}, text);
}

void HealthCondition::raise(std::string_view reason, std::string_view detail) {
  std::string line =
      printable(fmt::format("{}: {}{}{}", subject_, reason, detail.empty() ? "" : "; ", detail));
  if (reason != reason_)
    health_.log_.write_event(Level::warning, make_condition_event("condition_raised", subject_), line);
  reason_ = reason;
  const std::scoped_lock lock(health_.mutex_);
  health_.warnings_[this] = std::move(line);
  auto& last_errors = health_.last_errors_;
  if (last_errors.size() >= max_last_error_count && !last_errors.contains(subject_))
    last_errors.erase(last_errors.begin());
  last_errors[subject_] = {health_.get_time_(), reason_};
}

void HealthCondition::clear() {
  if (!reason_.empty()) {
    health_.log_.write_event(Level::info, make_condition_event("condition_cleared", subject_),
                             subject_ + ": working again");
  }
  withdraw();
}

void HealthCondition::withdraw() {
  if (reason_.empty()) return;
  reason_.clear();
  const std::scoped_lock lock(health_.mutex_);
  health_.warnings_.erase(this);
}

}  // namespace scribed
