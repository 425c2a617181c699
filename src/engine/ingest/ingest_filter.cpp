#include "engine/ingest/ingest_filter.h"

#include "filters/filter_pass.h"

namespace scribed {
namespace {

constexpr std::size_t max_counted_category_count = 10'000;

/// What the entries of a filtered request point to.
struct FilteredEntries {
  FilterPass pass;
  std::vector<Entry> entries{};
};

}  // namespace

void IngestFilter::set_filters(std::shared_ptr<const FilterChain> chain) {
  const std::scoped_lock lock(mutex_);
  chain_ = std::move(chain);
  has_filters_ = chain_ != nullptr;
}

std::shared_ptr<const FilterChain> IngestFilter::get_filters() const {
  if (!has_filters_) return nullptr;
  const std::scoped_lock lock(mutex_);
  return chain_;
}

void IngestFilter::prepare(IngestRequest& request) const {
  const std::shared_ptr<const FilterChain> chain = get_filters();
  if (!chain) return;
  auto filtered = std::make_shared<FilteredEntries>(FilterPass(chain->filters));
  std::vector<Entry>& kept = filtered->entries;
  kept.reserve(request.entries.size());
  for (std::size_t index = 0; index < request.entries.size(); ++index) {
    Entry entry = request.entries[index];
    if (filtered->pass.apply(entry) == FilterOutcome::dropped) continue;
    // Each message keeps its number, so one that its sender repeats is still below the high-water mark.
    if (request.positions) request.positions->numbers[kept.size()] = request.positions->numbers[index];
    kept.push_back(entry);
  }
  if (filtered->pass.get_counts().empty()) return;
  if (request.positions) request.positions->numbers.resize(kept.size());
  request.entries = kept;
  request.decided = [this, filtered = std::move(filtered),
                     decided = std::move(request.decided)](bool is_accepted) {
    if (is_accepted) add_counts(filtered->pass);
    decided(is_accepted);
  };
}

void IngestFilter::add_counts(const FilterPass& pass) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [category, counts] : pass.get_counts()) {
    const std::uint64_t key = hash(category);
    if (!category.empty() && counted_categories_.size() < max_counted_category_count)
      counted_categories_.insert(key);
    const auto own_counters = counted_categories_.contains(key) ? env_.counters.of(category) : nullptr;
    CounterSet& counters = own_counters ? *own_counters : env_.counters.overall();
    counters.add(Counter::filtered, counts.dropped);
    counters.add(Counter::redacted, counts.redacted);
  }
}

}  // namespace scribed
