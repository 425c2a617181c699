#pragma once

#include "api/registry.h"
#include "api/routes.h"

namespace scribed {

/// docs/configuration-reference.md, from the option tables.
std::string configuration_reference(Environment& env, const Registry& registry);

}  // namespace scribed
