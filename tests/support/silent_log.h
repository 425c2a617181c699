#pragma once

#include "telemetry/log.h"

namespace scribed {

struct SilentLog final : Log {
  void write(Level, std::string_view) override {}
};

}  // namespace scribed
