#pragma once

#include <map>

#include "api/deduplicating_store.h"
#include "api/store_config.h"
#include "util/error.h"

namespace scribed::simulation {

/// What the flaky stores of a run have synced, by id, and how often each of their steps fails.
struct FlakyShelf {
  std::map<int, std::string> lines;
  int failing_percent = 0;
};

/// Fails to open, fails after any prefix of a batch, and fails to sync, which forgets what it took.
class FlakyStore final : public DeduplicatingStore {
 public:
  FlakyStore(const StoreContext& context, FlakyShelf& shelf, int id)
      : DeduplicatingStore(context, "flaky" + context.path), shelf_(shelf), id_(id) {}

  static StoreType type(FlakyShelf& shelf) {
    return {"flaky", "", [&shelf](StoreConfig& config) -> StoreFactory {
              return [&shelf, id = static_cast<int>(config.number("id", 0, 0, 1000, ""))](
                         const StoreContext& context) {
                return std::make_unique<FlakyStore>(context, shelf, id);
              };
            }};
  }

  void open() override { perhaps_fail(); }
  StoreStatus get_status() const override { return {"flaky"}; }

 private:
  void append(const MessageBatch& batch) override {
    for (const Message& message : batch.messages) {
      perhaps_fail();
      unsynced_.append(message.text).append("\n");
      mark_written(batch.with({&message, 1}));
    }
  }
  void begin_flush(const PendingCheckpoint& checkpoint) override {
    perhaps_fail();
    flushing_ = std::exchange(unsynced_, "");
    sync_ = checkpoint.syncs.add([this] { perhaps_fail(); });
  }
  void finish_flush() override {
    sync_->wait(env_.scheduler);
    shelf_.lines[id_] += flushing_;
  }
  void roll_back() override { unsynced_.clear(); }

  void perhaps_fail() {
    if (static_cast<int>(env_.random.below(100)) < shelf_.failing_percent)
      throw Error("flaky store {} fails", id_);
  }

  FlakyShelf& shelf_;
  int id_;
  std::string unsynced_;
  std::string flushing_;
  std::shared_ptr<SyncTask> sync_;
};

}  // namespace scribed::simulation
