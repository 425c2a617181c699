#include "engine/ingest/unrouted_backlog.h"

namespace scribed {
namespace {

constexpr std::size_t max_named_categories = 20;
constexpr Duration health_update_interval = std::chrono::milliseconds(100);

// A category that waits for a route cannot be retired, so these get a quarter of what all categories may use.
constexpr std::uint64_t max_memory_per_category = 64'000;

}  // namespace

UnroutedBacklog::UnroutedBacklog(Environment& env, const EngineOptions& options)
    : env_(env),
      options_(options),
      health_timer_(env.scheduler, [this] { update_health(); }),
      condition_(env.health, "unrouted messages") {}

void UnroutedBacklog::reset() {
  first_categories_.clear();
  categories_.clear();
  byte_count_ = 0;
  health_timer_.set({});
}

void UnroutedBacklog::add(const std::string& category, std::uint64_t byte_count) {
  byte_count_ += byte_count;
  const auto [name, is_new] = categories_.insert(category);
  if (is_new && first_categories_.size() < max_named_categories) first_categories_.emplace_back(*name);
  health_timer_.set(next_health_update_);
}

bool UnroutedBacklog::has_room(std::string_view category) const {
  return is_enabled() && !is_full() && (!has_max_categories() || categories_.contains(category));
}

bool UnroutedBacklog::has_max_categories() const {
  return categories_.size() >= options_.max_memory / max_memory_per_category;
}

void UnroutedBacklog::update_health() {
  next_health_update_ = env_.clock.now() + health_update_interval;
  if (categories_.empty()) return condition_.clear();
  std::string reason = "no route for";
  for (const std::string_view name : first_categories_)
    reason += fmt::format("{} {}", name.data() == first_categories_.front().data() ? "" : ",", name);
  if (categories_.size() > first_categories_.size()) reason += " and other categories";
  if (is_enabled() && (is_full() || has_max_categories())) {
    reason += fmt::format("; {} is reached, so Log() drops further ones and other inputs pause",
                          is_full() ? "unrouted_max_size" : "the limit on unrouted categories");
  }
  condition_.raise(
      reason, fmt::format("{} are kept until the config has a store for them", human_bytes(byte_count_)));
}

}  // namespace scribed
