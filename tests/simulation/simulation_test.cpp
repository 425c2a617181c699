// SCRIBED_SEEDS=FIRST-LAST picks the seeds of every test here. A single seed is run with a trace.

#include <fmt/compile.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "simulation/run.h"

namespace scribed::simulation {
namespace {

using namespace std::chrono_literals;
using Kind = Tree::Kind;

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): for a signal handler.
std::array<char, 64> last_words;

void name_the_seed_on_a_crash(std::uint64_t seed) {
  last_words = {};
  fmt::format_to(last_words.data(), FMT_COMPILE("crashed with SCRIBED_SEEDS={}\n"), seed);
  for (const int signal : {SIGSEGV, SIGABRT}) {
    std::signal(signal, [](int number) {
      std::ignore = ::write(STDERR_FILENO, last_words.data(), std::string_view(last_words.data()).size());
      std::signal(number, SIG_DFL);
      std::raise(number);
    });
  }
}

/// Runs the plans of seeds 1 to `count`, and returns the tallies of those that passed.
std::vector<Tally> run_seeds(std::uint64_t count, const std::function<Plan(Dice&)>& make_plan) {
  std::uint64_t first = 1;
  std::uint64_t last = count;
  if (const char* range = std::getenv("SCRIBED_SEEDS")) {
    char* end = nullptr;
    first = std::strtoull(range, &end, 10);
    last = *end == '-' ? std::strtoull(end + 1, nullptr, 10) : first;
  }
  std::vector<Tally> tallies;
  for (std::uint64_t seed = first, failures = 0; seed <= last && failures < 20; ++seed) {
    name_the_seed_on_a_crash(seed);
    try {
      Dice dice(seed);
      const Plan plan = make_plan(dice);
      tallies.push_back(run(plan, dice.next(), first == last));
      EXPECT_GT(tallies.back().answered_ok, 0U) << "SCRIBED_SEEDS=" << seed;
    } catch (const std::exception& error) {
      ADD_FAILURE() << "SCRIBED_SEEDS=" << seed << ": " << error.what();
      ++failures;
    }
  }
  return tallies;
}

std::vector<Tally> run_seeds(std::uint64_t count, const Plan& plan) {
  return run_seeds(count, [&](Dice&) { return plan; });
}

Tree file(int id) { return {Kind::file, {}, id, {}, "max_size=1000\n"}; }
Tree network(int server) { return {Kind::network, {}, 0, {server}}; }
Tree buffer(Tree primary, std::string keys = "") {
  return {Kind::buffer, {std::move(primary)}, 9, {}, std::move(keys), "max_size=500\n"};
}

TEST(Simulation, RandomServersAndFaults) { run_seeds(400, draw_plan); }

TEST(Simulation, TwentyPowerLossesUnderLoadWithRotation) {
  for (const Tally& tally : run_seeds(10, {{{file(1)}}, {Fault::power_loss}, 20})) {
    EXPECT_EQ(tally.power_losses, 20);
    EXPECT_GT(tally.answered_ok, 100U);
    EXPECT_GT(tally.output_files, 10U);
  }
}

TEST(Simulation, KillsLoseNothingWithoutJournalSync) {
  run_seeds(10,
            {{{.tree = buffer(network(1)), .journal_sync = false}, {.tree = file(1), .journal_sync = false}},
             {Fault::kill},
             20});
}

TEST(Simulation, ASpoolThatAFailureHidesAtTheStartMakesNoNewStreams) {
  const Tree nested = buffer({Kind::category, {{Kind::buffer, {file(1)}}}});
  run_seeds(100, {{{nested, {true, true}}}, {Fault::broken_disk, Fault::power_loss}, 30});
}

TEST(Simulation, RandomTreesOverStoresThatFailAtRandom) {
  run_seeds(100, [](Dice& dice) {
    const bool is_shared = dice.one_in(2);
    return Plan{{{draw_local_tree(dice, Kind::flaky), {is_shared, is_shared}}}, {Fault::full_disk}};
  });
}

// Each rule has a patch in mutations/ that takes it out, and that its test must catch.

TEST(Rule1, MarksBelongToAStream) {
  const Tree both{Kind::multi, {network(1), {Kind::key_bucket, {network(1), network(1)}}}};
  run_seeds(5, {{{both}, {file(1)}}, {Fault::bad_network, Fault::kill}});
}

TEST(Rule1, ClonedOrRestoredStateDrawsNewIds) {
  run_seeds(10, {{{network(1)}, {file(1)}}, {Fault::clone, Fault::restore, Fault::kill}});
}

TEST(Rule2, TheSpoolReplaysBeforeNewMessages) {
  run_seeds(10,
            {{{buffer(network(1), "buffer_send_rate=1\n")}, {file(1)}}, {Fault::kill, Fault::bad_network}});
}

TEST(Rule2, TrafficThatOvertakesIsAnotherStream) {
  const std::string keys = "flush_streaming=yes\nbuffer_send_rate=1\n";
  run_seeds(10, {{{buffer(network(1), keys)}, {file(1)}}, {Fault::kill, Fault::bad_network}});
}

TEST(Rule3, ADuplicateWaitsForItsOriginal) {
  run_seeds(500, {{{network(1)}, {file(1)}}, {Fault::slow_disk, Fault::power_loss}, 20, 10s});
}

TEST(Rule4, DataThenDirectoryThenCheckpointThenRelease) {
  run_seeds(30, {{{.tree = buffer(network(1)), .journal_max_size = 8000},
                  {.tree = file(1), .journal_max_size = 8000}},
                 {Fault::power_loss},
                 20});
}

TEST(Rule5, ABufferCheckpointsBeforeItSwitches) {
  run_seeds(100, {{{buffer(file(1))}}, {Fault::full_disk, Fault::failed_sync, Fault::power_loss}, 20});
}

TEST(Rule6, ARandomBucketIsTheSameOnEachTry) {
  run_seeds(5, {{{{Kind::random_bucket, {file(1), file(2)}}}}, {Fault::full_disk, Fault::kill}});
}

TEST(Rule6, ANewTreeStartsNewStreams) {
  const Tree two{Kind::key_bucket, {file(1), network(1)}};
  const Tree three{Kind::key_bucket, {file(1), network(1), file(2)}};
  run_seeds(
      50,
      {{{{Kind::changing, {two, three}}}, {file(3)}}, {Fault::reload, Fault::full_disk, Fault::kill}, 20});
}

TEST(Rule7, ARecycledSegmentReplaysNothingStale) {
  run_seeds(20, {{{.tree = file(1), .journal_max_size = 8000}}, {Fault::kill, Fault::power_loss}, 20});
}

TEST(Rule7, AFailedSyncIsNeverAnswered) {
  run_seeds(30, {{{file(1)}}, {Fault::failed_sync, Fault::power_loss}, 20});
}

// Slow syncs let writes, rotations and failures overlap the checkpoint in flight.
TEST(AsynchronousCheckpoint, OverlapsWritesRotationsAndFailures) {
  const std::vector faults{Fault::slow_disk, Fault::failed_sync, Fault::power_loss, Fault::kill};
  run_seeds(200,
            {{{.tree = {Kind::multi, {file(1), buffer(file(2))}}, .journal_max_size = 8000}}, faults, 20});
}

TEST(Rule8, ScribesSpoolsKeepTheirIdsAndOffsets) {
  run_seeds(30, {{{.tree = buffer(network(1)), .has_scribe_spools = true}, {file(1)}},
                 {Fault::kill, Fault::power_loss},
                 8,
                 50ms});
}

}  // namespace
}  // namespace scribed::simulation
