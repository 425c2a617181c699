#pragma once

#include "api/environment.h"
#include "support/memory_file_system.h"
#include "support/silent_log.h"
#include "support/simulator.h"

namespace scribed {

/// An Environment on a simulated clock, scheduler and disk.
struct TestEnvironment {
  Simulator simulator{1};
  SimulatedScheduler scheduler{simulator};
  MemoryFileSystem disk{1};
  SilentLog log;
  Environment env{simulator, disk, disk, scheduler, log, Random(1), "host"};
};

}  // namespace scribed
