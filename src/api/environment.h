#pragma once

#include <atomic>
#include <string>

#include "fs/file_system.h"
#include "runtime/clock.h"
#include "runtime/memory.h"
#include "runtime/scheduler.h"
#include "telemetry/counters.h"
#include "telemetry/health.h"
#include "telemetry/log.h"
#include "util/claims.h"
#include "util/random.h"

namespace scribed {

class SyncTask;

/// The outside world, which tests replace, and what all parts of one server share.
struct Environment {
  const Clock& clock;
  /// For stores and spools; it bounds how many files are open.
  FileSystem& files;
  /// The same disk without that bound, where a sync never holds up a write.
  FileSystem& journal_files;
  Scheduler& scheduler;
  Log& log;
  Random random;
  std::string host_name;

  Health health{log, [&wall_clock = clock] { return wall_clock.wall_time(); }};
  Counters counters{};
  MemoryBudget memory{};
  Claims claims{};
  /// The space that spools leave free on the journal's volume. Set before any store runs.
  struct {
    std::uint64_t device = 0;
    std::uint64_t bytes = 0;
  } journal_headroom{};
  /// By base name and directory; see storage/shutdown_manifest.h. Set before any store runs.
  std::map<std::string, std::map<std::string, std::shared_ptr<SyncTask>>> spool_verifications{};
  /// Tells long background work to give up, since the server waits for every worker before it exits.
  std::atomic<bool> is_stopping = false;

  /// Blocks a thread other than the loop.
  void sleep(Duration time) const {
    scheduler.await([&](Task done) { scheduler.post_at(clock.now() + time, std::move(done)); });
  }
};

}  // namespace scribed
