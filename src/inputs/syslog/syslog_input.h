#pragma once

#include "api/registry.h"
#include "net/server/listener_host.h"

namespace scribed {

/// `host` must outlive the type's inputs.
InputType make_syslog_input_type(ListenerHost& host);

}  // namespace scribed
