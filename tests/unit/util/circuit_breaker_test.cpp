#include "util/circuit_breaker.h"

#include <gtest/gtest.h>

#include <vector>

namespace scribed {
namespace {

using Admission = CircuitBreaker::Admission;
using enum CircuitBreaker::State;
using enum Admission;

enum class BreakerEvent { admit, succeed, fail };

struct BreakerStep {
  int time;  // in seconds
  BreakerEvent event;
  Admission admission;  // the expected result of `admit`, or the argument of the other events
  CircuitBreaker::State expected_state;
  int retry_after = 0;
};

struct BreakerCase {
  const char* name;
  std::vector<BreakerStep> steps;
};

TEST(CircuitBreaker, FollowsTheTransitionTable) {
  using enum BreakerEvent;
  constexpr auto open = CircuitBreaker::State::open;  // hides ::open()
  const std::vector<BreakerCase> cases = {
      {"successes keep it closed", {{0, admit, call, closed}, {0, succeed, call, closed}}},
      {"one probe is admitted after the delay, and closes it",
       {{0, fail, call, open},
        {1, admit, rejected, open},
        {2, admit, probe, half_open},
        {99, admit, rejected, half_open},
        {99, succeed, probe, closed},
        {99, admit, call, closed}}},
      {"failed probes double the delay up to the maximum, and a success resets it",
       {{0, fail, call, open},
        {2, admit, probe, half_open},
        {2, fail, probe, open},
        {5, admit, rejected, open},
        {6, admit, probe, half_open},
        {6, fail, probe, open},
        {10, admit, rejected, open},
        {11, admit, probe, half_open},
        {11, succeed, probe, closed},
        {11, fail, call, open},
        {13, admit, probe, half_open}}},
      {"calls that were in flight change neither the state nor the delay",
       {{0, fail, call, open},
        {1, fail, call, open},
        {1, succeed, call, open},
        {2, admit, probe, half_open},
        {2, fail, call, half_open},
        {2, succeed, call, half_open}}},
      {"a requested delay may exceed the maximum",
       {{0, fail, call, open, 30}, {29, admit, rejected, open}, {30, admit, probe, half_open}}},
  };
  for (const auto& [name, steps] : cases) {
    CircuitBreaker breaker(std::chrono::seconds(2), std::chrono::seconds(5));
    for (const BreakerStep& step : steps) {
      SCOPED_TRACE(testing::Message() << name << ", step " << &step - steps.data());
      const TimePoint now{std::chrono::seconds(step.time)};
      switch (step.event) {
        case admit:
          EXPECT_EQ(breaker.admit(now), step.admission);
          break;
        case succeed:
          breaker.record_success(step.admission);
          break;
        case fail:
          breaker.record_failure(step.admission, now, "refused", std::chrono::seconds(step.retry_after));
      }
      EXPECT_EQ(breaker.get_state(), step.expected_state);
      EXPECT_EQ(breaker.get_reason(), step.expected_state == closed ? "" : "refused");
    }
  }
}

}  // namespace
}  // namespace scribed
