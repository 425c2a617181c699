#include "stores/fan_out/multi_store.h"

#include <deque>

#include "api/deduplicating_store.h"
#include "api/store_config.h"
#include "engine/server_config.h"
#include "stores/fan_out/child_slots.h"
#include "stores/fan_out/fan_out_store.h"
#include "util/error.h"

namespace scribed {
namespace {

/// report_success=all
class MultiStore : public FanOutStore {
 public:
  MultiStore(const StoreContext& context, const std::vector<ChildConfig>& children)
      : FanOutStore(context), slots_(context, children) {
    for (const ChildConfig& child : children)
      children_.push_back(child.factory(context.child(std::to_string(slots_.get_slot(children_.size())))));
  }

  void write(const MessageBatch& batch) override {
    attempt(children_.size(), [&](std::size_t index) { write_to_child(index, batch); }).rethrow();
  }

  void complete_checkpoint() override {
    slots_.update_health();
    FanOutStore::complete_checkpoint();
  }

  StoreStatus get_status() const override { return describe_as("multi", ""); }

 protected:
  void write_to_child(std::size_t index, const MessageBatch& batch) {
    children_[index]->write(batch.branch(slots_.get_slot(index)));
  }

 private:
  ChildSlots slots_;
};

/// report_success=any: what a child fails to take while another succeeds is lost to it.
class LenientMultiStore final : public MultiStore {
 public:
  LenientMultiStore(const StoreContext& context, const std::vector<ChildConfig>& children)
      : MultiStore(context, children), env_(context.env), host_(context.host) {
    for (std::size_t i = 0; i < children_.size(); ++i) {
      conditions_.emplace_back(
          env_.health,
          fmt::format("category {}: a child of a multi store misses messages", context.category));
    }
  }

  void open() override {
    try_each([this](std::size_t i) { children_[i]->open(); });
  }
  void run_maintenance() override {
    const std::size_t failed = try_each([this](std::size_t i) { children_[i]->run_maintenance(); });
    if (failed > 0) host_.wake_at(env_.clock.now() + maintenance_retry_interval);
  }

  void write(const MessageBatch& batch) override {
    guard_.run(batch, [&] {
      MessageBatch own = batch;
      own.retry_epoch = ++retry_epoch_;  // a child that missed a batch is still offered the next
      std::size_t missed = try_each([&](std::size_t i) {
        write_to_child(i, own);
        conditions_[i].clear();
      });
      for (; missed > 0; --missed) env_.counters.count(Counter::lost, batch.messages);
    });
  }

 private:
  /// Returns how many children failed, and throws if all did.
  std::size_t try_each(const std::function<void(std::size_t)>& step) {
    const Failures failures = attempt(children_.size(), [&](std::size_t i) {
      try {
        step(i);
      } catch (const QuietError&) {
        throw;
      } catch (const std::exception& error) {
        conditions_[i].raise(error.what());
        throw;
      }
    });
    if (failures.count() == children_.size()) failures.rethrow();
    return failures.count();
  }

  Environment& env_;
  StoreHost& host_;
  std::deque<HealthCondition> conditions_;
  RetryEpochGuard guard_;
  std::uint64_t retry_epoch_ = 0;
};

void add_child(StoreConfig& config, const std::string& name, std::vector<ChildConfig>& children) {
  config.read_child(name, [&](StoreConfig& child) {
    std::string id = read_store_id(child);
    if (!id.empty() && std::ranges::contains(children, id, &ChildConfig::id))
      child.error("id", fmt::format("another child of this multi store has id={} too", id));
    StoreFactory factory = child.configure();
    children.push_back({std::move(factory), std::move(id), child.fingerprint()});
  });
}

StoreFactory configure_multi(StoreConfig& config) {
  const bool is_lenient =
      config.choice(
          "report_success", {"all", "any"},
          "With `all`, a child that fails gets the retry while the others go on. With `any`, it misses "
          "what another child took, which is counted as `lost`.") == "any";
  std::vector<ChildConfig> children;
  std::set<std::string> read;
  std::size_t next = config.has_child("store0") ? 0 : 1;
  for (std::string name; config.has_child(name = fmt::format("store{}", next)); ++next) {
    add_child(config, name, children);
    read.insert(name);
  }
  for (const std::string& name : config.child_names()) {
    if (!name.starts_with("store") || read.contains(name)) continue;
    config.error_at(config.child_line(name),
                    fmt::format("<{}> follows a gap: there is no <store{}>", name, next));
    config.child(name);
  }
  if (children.empty()) config.error({}, "type=multi needs a <store0> or <store1> block");
  return [children, is_lenient](const StoreContext& context) -> std::unique_ptr<Store> {
    if (is_lenient) return std::make_unique<LenientMultiStore>(context, children);
    return std::make_unique<MultiStore>(context, children);
  };
}

}  // namespace

StoreType multi_store_type() {
  return {"multi",
          "Gives every message to each child: `<store0>` or `<store1>` upward, or repeated `<store>` blocks.",
          configure_multi};
}

}  // namespace scribed
