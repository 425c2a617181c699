#pragma once

// What one run of the simulation is made of: servers, their store trees, and kinds of faults.

#include <string>
#include <vector>

#include "support/dice.h"

namespace scribed::simulation {

inline constexpr int filtered_key = 5;
inline constexpr std::string_view secret_text = "pin=hunter2";
/// A file leaf that has these keys writes each message's metadata after its text.
inline constexpr std::string_view template_keys =
    "format=template\ntemplate=\"{message}{host} {source} {attributes.call} {time}\"\n";

struct Tree {
  enum class Kind {
    file,
    flaky,     // keeps messages in memory, and fails at random
    network,   // to any one of `servers`
    buffer,    // over its child, with a spool
    failover,  // a buffer with replay_buffer=no
    multi,
    key_bucket,
    random_bucket,
    category,
    changing,  // the first child or the second, by the version of the config
  };

  Kind kind;
  std::vector<Tree> children{};
  /// Names a leaf's or a spool's directory. A buffer with 0 spools under state_dir.
  int id = 0;
  std::vector<int> servers{};
  // More lines of config.
  std::string keys{};
  std::string spool_keys{};
};

struct ServerPlan {
  Tree tree;
  /// new_thread_per_category=no, in each version of the config.
  bool is_shared[2] = {false, false};
  bool journal_sync = true;
  std::uint64_t journal_max_size = 32'000;
  std::uint64_t max_memory = 4'000'000;
  std::uint64_t max_queue_size = 100'000;
  std::size_t max_open_files = 0;  // 0 is no limit
  /// The root is a buffer, in whose directory Scribe has left spools.
  bool has_scribe_spools = false;
  /// A filter drops the messages with `filtered_key`.
  bool excludes = false;
  /// A filter redacts `secret_text`. It is set for all servers or none.
  bool redacts = false;

  std::string config(int version) const;
};

enum class Fault {
  kill,
  power_loss,  // a kill, with journal_sync=no
  restart,
  failed_sync,
  full_disk,
  broken_disk,
  slow_disk,
  bad_network,
  reload,  // to the other version of the config, live or by a crash
  // These two are for the first server.
  restore,
  clone,
};

struct Plan {
  /// Each sends only to later ones.
  std::vector<ServerPlan> servers;
  std::vector<Fault> faults;
  int fault_count = 12;
  Duration max_fault_interval = std::chrono::seconds(3);  // between two faults
  bool appends_leave_holes = false;

  bool has(Fault fault) const;
  /// Whether it has anything for which the guarantees allow duplicates and another order.
  bool may_repeat() const;
};

/// Of files, buffers and fan-out stores, or with `leaf` in the place of files.
Tree draw_local_tree(Dice& dice, Tree::Kind leaf);
Plan draw_plan(Dice& dice);

}  // namespace scribed::simulation
