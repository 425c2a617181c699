#include "programs/scribed/systemd.h"

#include <systemd/sd-daemon.h>

#include <chrono>
#include <system_error>

#include "util/text.h"

namespace scribed {
namespace {

void notify(Log& log, const std::string& message) {
  if (const int result = sd_notify(0, message.c_str()); result < 0)
    log.warning("cannot notify systemd at $NOTIFY_SOCKET: {}", std::generic_category().message(-result));
}

}  // namespace

void notify_ready(Log& log, std::string_view status) { notify(log, "READY=1\nSTATUS=" + printable(status)); }

void notify_reloading(Log& log) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();  // CLOCK_MONOTONIC
  notify(log, fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now / std::chrono::microseconds(1)));
}

void notify_stopping(Log& log) { notify(log, "STOPPING=1\nSTATUS=draining"); }

}  // namespace scribed
