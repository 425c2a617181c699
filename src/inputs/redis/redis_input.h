#pragma once

#include "api/registry.h"
#include "net/stream.h"

namespace scribed {

InputType redis_input_type(Dialer& dialer);

}  // namespace scribed
