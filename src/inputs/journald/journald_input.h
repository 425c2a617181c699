#pragma once

#include "api/registry.h"

namespace scribed {

InputType make_journald_input_type();

}  // namespace scribed
