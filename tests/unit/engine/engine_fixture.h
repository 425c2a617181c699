#pragma once

#include <gtest/gtest.h>

#include <set>

#include "api/deduplicating_store.h"
#include "engine/engine.h"
#include "programs/setup/store_types.h"
#include "support/simulated_network.h"
#include "support/test_environment.h"

namespace scribed {

/// The real engine on a simulated machine. A store of `type=memory` appends to `outputs[name]`, and fails
/// while its `name` is in `failing_names`.
class EngineFixture : public testing::Test, protected TestEnvironment {
 protected:
  enum class Outcome : std::uint8_t { undecided, rejected, accepted, stored, unknown };

  struct Request {
    std::vector<std::pair<std::string, std::string>> messages;
    std::vector<Entry> entries{};
    Outcome outcome = Outcome::undecided;
  };

  EngineFixture() {
    add_store_types(registry_, network_);
    registry_.stores.push_back({"memory", "", [this](StoreConfig& config) -> StoreFactory {
                                  return [this,
                                          name = config.text("name", "", "")](const StoreContext& context) {
                                    return std::make_unique<MemoryStore>(context, *this, name);
                                  };
                                }});
  }
  ~EngineFixture() override { scheduler.end(); }

  static std::string make_route(std::string_view category, std::string_view name,
                                std::string_view keys = "") {
    return fmt::format("<store>\ncategory={}\ntype=memory\nname={}\n{}</store>\n", category, name, keys);
  }

  /// Ends the running engine as `kill -9` would, if there is one.
  void start_engine(const std::string& config) {
    scheduler.end();
    engine.emplace(env, parse_config_text(config), registry_.attach_spool);
  }

  void reload(const std::string& config) { engine->reconfigure(parse_config_text(config)); }

  void stop_engine() {
    bool is_drained = false;
    engine->drain([&] { is_drained = true; });
    ASSERT_TRUE(run_until([&] { return is_drained && !scheduler.has_workers(); }));
    engine->close();
  }

  /// Submits category and text pairs as a client does, without running the simulation.
  const Request& submit(std::vector<std::pair<std::string, std::string>> messages, Duration timeout = {},
                        std::optional<Positions> positions = {}) {
    Request& request = requests_.emplace_back(std::move(messages));
    for (const auto& [category, text] : request.messages) request.entries.push_back({category, text});
    engine->get_request_sink().submit(
        {.entries = request.entries,
         .positions = std::move(positions),
         .timeout = timeout,
         .is_from_client = true,
         .decided =
             [&request](bool is_accepted) {
               request.outcome = is_accepted ? Outcome::accepted : Outcome::rejected;
             },
         .done = [&request](
                     bool is_stored) { request.outcome = is_stored ? Outcome::stored : Outcome::unknown; }});
    return request;
  }

  Outcome wait_for_outcome(const Request& request) {
    run_until([&] { return request.outcome != Outcome::undecided && request.outcome != Outcome::accepted; });
    return request.outcome;
  }

  Outcome send(std::vector<std::pair<std::string, std::string>> messages) {
    return wait_for_outcome(submit(std::move(messages)));
  }

  bool run_until(const std::function<bool()>& condition) {
    return simulator.run_until(condition, std::chrono::minutes(1));
  }
  void run_until_idle() { simulator.run_for(std::chrono::seconds(10)); }
  std::uint64_t get_count(Counter counter) {
    return env.counters.snapshot().overall[std::to_underlying(counter)];
  }

  std::map<std::string, std::string> outputs;
  std::set<std::string> failing_names;
  std::optional<Engine> engine;

 private:
  class MemoryStore final : public DeduplicatingStore {
   public:
    MemoryStore(const StoreContext& context, EngineFixture& fixture, std::string name)
        : DeduplicatingStore(context, "memory:" + name), fixture_(fixture), name_(std::move(name)) {}

    StoreStatus get_status() const override { return {"memory", name_}; }

   private:
    void append(const MessageBatch& batch) override {
      if (fixture_.failing_names.contains(name_)) throw Error("{} is failing", name_);
      for (const Message& message : batch.messages) fixture_.outputs[name_] += message.text;
    }

    EngineFixture& fixture_;
    std::string name_;
  };

  ServerConfig parse_config_text(const std::string& text) {
    Diagnostics diagnostics("scribe.conf");
    ServerConfig config = read_config(text, env, registry_, {1463, "/state"}, [](Options&) {}, diagnostics);
    EXPECT_FALSE(diagnostics.failed()) << diagnostics.format(*diagnostics.problems().begin());
    return config;
  }

  SimulatedNetwork network_{simulator};
  Registry registry_;
  std::deque<Request> requests_;
};

}  // namespace scribed
