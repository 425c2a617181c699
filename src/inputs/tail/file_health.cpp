#include "inputs/tail/file_health.h"

namespace scribed::tail {
namespace {

constexpr std::size_t max_named_count = 20;
constexpr Duration loss_display_time = std::chrono::hours(1);

}  // namespace

void FileHealth::raise_error(const std::string& path, std::string_view reason) {
  if (named_errors_.size() < max_named_count || named_errors_.contains(path)) {
    named_errors_.try_emplace(path, env_.health, "tail " + path).first->second.raise(reason);
    unnamed_errors_.erase(path);
  } else {
    unnamed_errors_.insert(path);
  }
  update_overflow();
}

void FileHealth::clear_error(const std::string& path) {
  if (const auto found = named_errors_.find(path); found != named_errors_.end()) found->second.clear();
  withdraw_error(path);
}

void FileHealth::withdraw_error(const std::string& path) {
  named_errors_.erase(path);
  if (unnamed_errors_.erase(path) > 0) update_overflow();
}

void FileHealth::withdraw_errors_if(const std::function<bool(const std::string&)>& predicate) {
  std::erase_if(named_errors_, [&](const auto& entry) { return predicate(entry.first); });
  if (std::erase_if(unnamed_errors_, predicate) > 0) update_overflow();
}

void FileHealth::report_loss(const std::string& path, std::string_view category, std::uint64_t size,
                             std::string_view cause) {
  if (losses_.size() == max_named_count) losses_.pop_front();
  losses_.emplace_back(env_.clock.now() + loss_display_time, env_.health, path)
      .condition.raise(size > 0 ? fmt::format("{} unread bytes are lost: {}", size, cause)
                                : fmt::format("an unknown number of unread bytes may be lost: {}", cause));
  env_.counters.of(category)->add(Counter::bytes_lost, size);
}

void FileHealth::expire_losses() {
  while (!losses_.empty() && losses_.front().expiry <= env_.clock.now()) losses_.pop_front();
}

void FileHealth::update_overflow() {
  if (unnamed_errors_.empty()) return overflow_.clear();
  overflow_.raise("more files cannot be read", fmt::format("{} of them", unnamed_errors_.size()));
}

}  // namespace scribed::tail
