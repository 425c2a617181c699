#pragma once

#include <source_location>

namespace scribed {

[[noreturn, gnu::cold]] void fail_check(const char* condition,
                                        std::source_location location = std::source_location::current());

}  // namespace scribed

/// Aborts if an invariant does not hold, in every build. The journal makes a crash harmless, whereas going on
/// from a corrupt state could acknowledge or delete the wrong messages.
#define CHECK(condition) ((condition) ? void() : ::scribed::fail_check(#condition))
