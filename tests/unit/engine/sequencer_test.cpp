// The sequencer must never wait for a disk, or one hung volume would stop every category.

#include "unit/engine/engine_fixture.h"

namespace scribed {
namespace {

using Sequencer = EngineFixture;

constexpr std::string_view spooling_route =
    "<store>\ncategory=ads\ntype=buffer\n<primary>\ntype=memory\nname=ads\n</primary>\n"
    "<secondary>\ntype=file\nfile_path=/spool\n</secondary>\n</store>\n";

TEST_F(Sequencer, MakesNoFileSystemCallForConcurrentClients) {
  for (const std::string setting : {"journal_sync=yes\n", "journal_sync=no\n"}) {
    failing_names = {"ads", "stuck"};
    disk.permit = [](auto, const std::string&) { return true; };
    start_engine(setting + "journal_max_size=1MB\n" + std::string(spooling_route) +
                 make_route("stuck", "stuck") + make_route("web", "web"));
    std::size_t worker_call_count = 0;
    disk.permit = [&](auto, const std::string& path) {
      EXPECT_TRUE(simulator.is_on_fiber()) << path;
      ++worker_call_count;
      return true;
    };
    for (int round = 0; round < 100; ++round) {  // rollovers, releases and compactions
      submit({{"web", std::string(20'000, 'x')}}, std::chrono::seconds(1));
      ASSERT_EQ(wait_for_outcome(
                    submit({{"ads", "a"}, {"stuck", std::string(5000, 'x')}}, std::chrono::seconds(1))),
                Outcome::stored);
    }
    simulator.run_for(std::chrono::minutes(1));
    EXPECT_GT(worker_call_count, 100U);
    disk.permit = [](auto, const std::string&) { return true; };
  }
}

TEST_F(Sequencer, StartsAndServesOtherCategoriesWhileASpoolDiskHangs) {
  const std::string config = std::string(spooling_route) + make_route("web", "web");
  failing_names = {"ads"};
  start_engine(config);
  ASSERT_EQ(send({{"ads", "a"}}), Outcome::stored);
  stop_engine();

  failing_names.clear();
  bool is_hung = true;
  disk.permit = [&](auto, const std::string& path) {
    if (path.starts_with("/spool")) simulator.block_until([&] { return !is_hung; });
    return true;
  };
  start_engine(config);
  ASSERT_EQ(send({{"web", "b"}, {"ads", "c"}}), Outcome::stored);
  run_until_idle();
  EXPECT_EQ(outputs["web"], "b");
  EXPECT_EQ(outputs["ads"], "");
  is_hung = false;
  run_until_idle();
  EXPECT_EQ(outputs["ads"], "ac");
  disk.permit = [](auto, const std::string&) { return true; };
}

}  // namespace
}  // namespace scribed
