#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_set>

#include "api/environment.h"
#include "api/ingest_request.h"

namespace scribed {

struct FilterChain;
class FilterPass;

/// The first stage of ingestion: prepare() runs the top-level <filter> blocks on an input's own thread,
/// before the sampler and the journal see a message. The engine's moves between queues enter behind it.
class IngestFilter final : public RequestSink {
 public:
  IngestFilter(Environment& env, RequestSink& next) : env_(env), next_(next) {}

  /// Thread-safe. A request that is already prepared keeps its result. `chain` may be null.
  void set_filters(std::shared_ptr<const FilterChain> chain);

  void prepare(IngestRequest& request) const override;
  void submit(IngestRequest request) override { next_.submit(std::move(request)); }

 private:
  std::shared_ptr<const FilterChain> get_filters() const;
  void add_counts(const FilterPass& pass) const;

  Environment& env_;
  RequestSink& next_;
  std::atomic<bool> has_filters_ = false;

  mutable std::mutex mutex_;  // guards all below
  std::shared_ptr<const FilterChain> chain_;
  /// Hashes of the categories that have their own counts. Those of dropped messages never reach the Router,
  /// which bounds the others.
  mutable std::unordered_set<std::uint64_t> counted_categories_;
};

}  // namespace scribed
