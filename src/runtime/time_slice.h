#pragma once

#include <chrono>

namespace scribed {

/// Asks for this thread to run for `length` at a time; zero is the system's default. Its share of the
/// processor stays the same, but a thread with a shorter slice that wakes goes first. Linux before 6.12
/// ignores it.
void suggest_time_slice(std::chrono::nanoseconds length);

}  // namespace scribed
