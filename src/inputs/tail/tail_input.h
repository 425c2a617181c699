#pragma once

#include "api/registry.h"

namespace scribed {

InputType tail_input_type();

}  // namespace scribed
