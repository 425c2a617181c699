#pragma once

// The messages of sd_notify(3), for units with Type=notify. Without $NOTIFY_SOCKET they do nothing.

#include <string_view>

#include "telemetry/log.h"

namespace scribed {

/// `status` is shown by `systemctl status`.
void notify_ready(Log& log, std::string_view status);
void notify_reloading(Log& log);
void notify_stopping(Log& log);

}  // namespace scribed
