#include "util/check.h"

#include <cstdio>
#include <cstdlib>

namespace scribed {

void fail_check(const char* condition, std::source_location location) {
  std::fprintf(stderr, "%s:%u: CHECK failed: %s\n", location.file_name(), location.line(), condition);
  std::abort();
}

}  // namespace scribed
