#include "stores/filter/filter_store.h"

#include <map>

#include "api/store_config.h"
#include "filters/filter_pass.h"

namespace scribed {
namespace {

/// Passes its child the messages that the rules keep, with their stream and numbers. The result depends on
/// the message alone, so the child recognises what is offered again.
class FilterStore final : public Store {
 public:
  FilterStore(const StoreContext& context, std::shared_ptr<const FilterRules> rules,
              const StoreFactory& child)
      : counters_(context.env.counters), rules_(std::move(rules)) {
    // The child keeps this store's path, so a default spool stays in use when a filter is put around it.
    StoreContext child_context = context;
    if (context.sample_message) {
      const auto& result = child_context.sample_message =
          filter_sample(*rules_, context.category, *context.sample_message);
      sample_description_ = result ? "passes on: " + *result : "drops the message";
    }
    child_ = child(child_context);
  }

  void open() override { child_->open(); }

  void write(const MessageBatch& batch) override {
    FilterPass pass({rules_.get(), 1});
    std::vector<Message> kept;
    kept.reserve(batch.messages.size());
    SequenceNumber& counted_end = counted_ends_[batch.stream];
    for (Message message : batch.messages) {
      if (pass.apply(message) != FilterOutcome::dropped) kept.push_back(message);
      if (message.number < counted_end) pass.reset_counts();
    }
    if (!batch.messages.empty()) counted_end = std::max(counted_end, batch.messages.back().number + 1);
    for (const auto& [category, counts] : pass.get_counts()) {
      const std::shared_ptr<CounterSet> counters = counters_.of(category);
      counters->add(Counter::filtered, counts.dropped);
      counters->add(Counter::redacted, counts.redacted);
    }
    if (!kept.empty()) child_->write(batch.with(kept));
  }

  void prepare_checkpoint(const PendingCheckpoint& checkpoint) override {
    if (checkpoint.ends_retries) obsolete_ends_ = counted_ends_;
    child_->prepare_checkpoint(checkpoint);
  }

  void complete_checkpoint() override { child_->complete_checkpoint(); }

  void on_checkpoint_committed() override {
    for (const auto& [stream, end] : std::exchange(obsolete_ends_, {})) {
      if (counted_ends_[stream] == end) counted_ends_.erase(stream);
    }
    child_->on_checkpoint_committed();
  }

  void run_maintenance() override { child_->run_maintenance(); }

  StoreStatus get_status() const override {
    StoreStatus status{.type = "filter", .target = sample_description_, .children = {child_->get_status()}};
    status.fans_out = status.children.front().fans_out;
    return status;
  }

 private:
  Counters& counters_;
  std::shared_ptr<const FilterRules> rules_;
  std::unique_ptr<Store> child_;
  std::string sample_description_;
  /// For each stream, the number below which messages are counted, so that a retry counts nothing twice.
  std::map<StreamId, SequenceNumber> counted_ends_;
  std::map<StreamId, SequenceNumber> obsolete_ends_;  // as of the last checkpoint that ends retries
};

StoreFactory configure_filter(StoreConfig& config) {
  auto rules = std::make_shared<const FilterRules>(read_filter_rules(config));
  const std::vector<std::string> names = config.child_names();
  if (names.size() > 1) {
    config.error_at(config.child_line(names[1]),
                    "type=filter has one child; put a multi store inside it for more");
  }
  return [rules = std::move(rules), child = config.child(names.empty() ? "store" : names.front())](
             const StoreContext& context) { return std::make_unique<FilterStore>(context, rules, child); };
}

}  // namespace

StoreType filter_store_type() {
  return {"filter",
          "Gives its one child `<store>` the messages that its patterns keep, redacted. Other stores are not "
          "affected.",
          configure_filter};
}

}  // namespace scribed
