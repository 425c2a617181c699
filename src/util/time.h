#pragma once

#include <chrono>

namespace scribed {

using Duration = std::chrono::steady_clock::duration;
using TimePoint = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;

inline constexpr TimePoint never = TimePoint::max();

}  // namespace scribed
