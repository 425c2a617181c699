#pragma once

#include <exception>

#include "api/store.h"

namespace scribed {

/// What came of steps that are independent of each other.
class Failures {
 public:
  explicit Failures(std::vector<std::exception_ptr> of_each) : failures_(std::move(of_each)) {
    std::erase(failures_, nullptr);
  }

  std::size_t count() const { return failures_.size(); }

  /// Throws the first, if there is any; a QuietError only if all are.
  void rethrow() const;

 private:
  std::vector<std::exception_ptr> failures_;
};

/// The base of stores that hand messages on to several children. It fails if any child does, and whoever is
/// above then offers the batch again; children that have it skip it.
class FanOutStore : public Store {
 public:
  void open() override { for_all(&Store::open); }
  void prepare_checkpoint(const PendingCheckpoint& checkpoint) override;
  void complete_checkpoint() override { for_all(&Store::complete_checkpoint); }
  void on_checkpoint_committed() override;
  void run_maintenance() override { for_all(&Store::run_maintenance); }

 protected:
  explicit FanOutStore(const StoreContext& context) : scheduler_(context.env.scheduler) {}

  /// Calls `step` with each index below `count`, side by side. One that fails or blocks stops no other.
  Failures attempt(std::size_t count, const std::function<void(std::size_t)>& step) const;
  /// Hands each message to the child whose index is at the same place in `indexes`, as one batch per child.
  /// A child's stream is the branch `label_of(index)`.
  void scatter(const MessageBatch& batch, std::span<const std::uint32_t> indexes,
               const std::function<std::uint64_t(std::size_t)>& label_of);

  StoreStatus describe_as(std::string type, std::string target) const;

  std::vector<std::unique_ptr<Store>> children_;

 private:
  void for_all(void (Store::*method)());

  Scheduler& scheduler_;
};

}  // namespace scribed
