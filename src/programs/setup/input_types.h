#pragma once

#include "api/registry.h"
#include "net/stream.h"

namespace scribed {

class ListenerHost;

/// Adds every type of `<input>`. `dialer` and `listener_host` must outlive the registry and its inputs.
void add_input_types(Registry& registry, Dialer& dialer, ListenerHost& listener_host);

}  // namespace scribed
