// What a stop makes of a store that fails at that very moment.

#include <gtest/gtest.h>

#include "api/deduplicating_store.h"
#include "engine/engine.h"
#include "support/test_environment.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

struct SlowDestination {
  bool is_broken = true;
  Duration time_to_fail{};
  int failures = 0;
  std::string received;
};

class SlowToFailStore final : public DeduplicatingStore {
 public:
  SlowToFailStore(const StoreContext& context, SlowDestination& destination)
      : DeduplicatingStore(context, "slow"), destination_(destination) {}

  StoreStatus get_status() const override { return {"slow"}; }

 private:
  void append(const MessageBatch& batch) override {
    if (destination_.is_broken) {
      ++destination_.failures;
      env_.sleep(destination_.time_to_fail);
      throw Error("it is broken");
    }
    for (const Message& message : batch.messages) destination_.received += message.text;
  }

  SlowDestination& destination_;
};

class StopDuringAFailure : public testing::Test, protected TestEnvironment {
 protected:
  StopDuringAFailure() {
    registry.stores.push_back({"slow", "", [this](StoreConfig&) -> StoreFactory {
                                 return [this](const StoreContext& context) {
                                   return std::make_unique<SlowToFailStore>(context, destination);
                                 };
                               }});
    Diagnostics diagnostics("scribe.conf");
    engine.emplace(env,
                   read_config(
                       "<store>\ncategory=web\ntype=slow\n</store>\n", env, registry, {1463, "/state"},
                       [](Options&) {}, diagnostics),
                   registry.attach_spool);
  }
  ~StopDuringAFailure() override { scheduler.end(); }

  void begin_to_fail(Duration time_to_fail) {
    destination.time_to_fail = time_to_fail;
    const Entry entry{"web", "hello"};
    engine->get_request_sink().submit({.entries = {&entry, 1},
                                       .decided = [](bool accepted) { EXPECT_TRUE(accepted); },
                                       .done = [](bool) {}});
    ASSERT_TRUE(simulator.run_until([this] { return destination.failures > 0; }, 1min));
  }

  void stop() {
    bool is_drained = false;
    engine->drain([&] { is_drained = true; });
    ASSERT_TRUE(simulator.run_until([&] { return is_drained; }, 1min));
  }

  SlowDestination destination;
  Registry registry;
  std::optional<Engine> engine;
};

TEST_F(StopDuringAFailure, DeliversIfTheStoreWasMendedBeforeTheStop) {
  begin_to_fail(500ms);
  destination.is_broken = false;
  stop();
  EXPECT_EQ(destination.received, "hello");
}

TEST_F(StopDuringAFailure, TriesOnlyOnceMore) {
  begin_to_fail(500ms);
  stop();
  EXPECT_EQ(destination.failures, 2);
}

TEST_F(StopDuringAFailure, DoesNotWaitOutASecondTimeout) {
  begin_to_fail(5s);
  stop();
  EXPECT_EQ(destination.failures, 1);
}

}  // namespace
}  // namespace scribed
