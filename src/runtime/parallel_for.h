#pragma once

#include "runtime/scheduler.h"

namespace scribed {

/// Calls `step` with each index below `count`, and returns when all calls have. Free workers lend a hand, so
/// steps that block overlap; with none free, the caller does it all. `step` must not throw. Not for the loop.
void parallel_for(Scheduler& scheduler, std::size_t count, const std::function<void(std::size_t)>& step);

}  // namespace scribed
