#pragma once

#include "util/error.h"

namespace scribed {

/// The destination is reachable, and refuses messages because it has no room for them.
class BackpressureError : public Error {
 public:
  using Error::Error;
};

}  // namespace scribed
