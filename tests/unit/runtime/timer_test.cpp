#include <gtest/gtest.h>

#include <map>

#include "runtime/scheduler.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

class Calendar final : public Scheduler {
 public:
  void post(Task task) override { post_at(now, std::move(task)); }
  void post_at(TimePoint time, Task task) override { calls.emplace(time, std::move(task)); }
  void work(const Executor&, Task) override { FAIL() << "a timer needs no worker"; }

  void run_until(TimePoint end) {
    while (!calls.empty() && calls.begin()->first <= end) {
      const auto call = calls.extract(calls.begin());
      now = call.key();
      call.mapped()();
    }
  }

  TimePoint now{};
  std::multimap<TimePoint, Task> calls;
};

class TimerTest : public testing::Test {
 protected:
  static constexpr TimePoint at(Duration time) { return TimePoint(time); }

  Calendar calendar;
  std::vector<TimePoint> fired;
  Timer timer{calendar, [this] { fired.push_back(calendar.now); }};
};

TEST_F(TimerTest, FiresOnceAtTheEarliestTime) {
  for (const Duration time : {2s, 1s, 3s}) timer.set(at(time));
  calendar.run_until(at(1h));
  EXPECT_EQ(fired, std::vector{at(1s)});
}

TEST_F(TimerTest, CanBeSetAgainForATimeThatHasFired) {
  for (int i = 0; i < 2; ++i) {
    timer.set(at(1s));
    calendar.run_until(at(1s));
  }
  EXPECT_EQ(fired.size(), 2);
}

TEST_F(TimerTest, LeavesNoPileOfCallsForAFarTimeToWhichItReturns) {
  timer.set(at(1h));
  for (Duration time = 1s; time <= 100s; time += 1s) {
    timer.set(at(time));
    calendar.run_until(at(time));
    timer.set(at(1h));
  }
  EXPECT_EQ(calendar.calls.size(), 1);
  calendar.run_until(at(2h));
  EXPECT_EQ(fired.size(), 101);
  EXPECT_EQ(fired.back(), at(1h));
}

}  // namespace
}  // namespace scribed
