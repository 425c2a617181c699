#include "runtime/time_slice.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace scribed {
namespace {

/// The kernel's sched_attr, which glibc declares only from 2.41 on.
struct SchedulingAttributes {
  std::uint32_t size, policy;
  std::uint64_t flags;
  std::int32_t nice;
  std::uint32_t priority;
  std::uint64_t runtime, deadline, period;
};

}  // namespace

void suggest_time_slice(std::chrono::nanoseconds length) {
  SchedulingAttributes attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime = length.count();
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace scribed
