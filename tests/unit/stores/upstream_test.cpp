#include "stores/network/upstream.h"

#include <gtest/gtest.h>

#include "protocols/thrift/thrift_wire.h"
#include "support/test_environment.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

/// An upstream 100 ms away, which accepts and then closes the connections beyond `max_connection_count`.
class UpstreamPipeline : public testing::Test, protected TestEnvironment, private Dialer {
 protected:
  ~UpstreamPipeline() override { scheduler.end(); }

  /// Returns how long they took.
  Duration run_calls(std::size_t count) {
    const TimePoint start = simulator.now();
    std::size_t done_count = 0;
    for (std::size_t index = 0; index < count; ++index)
      EXPECT_TRUE(
          upstream->begin_log(calls.emplace_back(MessageBatch{1, {&message_, 1}}, [&] { ++done_count; })));
    EXPECT_TRUE(simulator.run_until([&] { return done_count == count; }, 1min));
    return simulator.now() - start;
  }

  std::size_t count_accepted_calls() const {
    return std::ranges::count_if(calls, &PipelinedCall::is_accepted);
  }

  std::size_t max_connection_count = 1000;
  std::size_t stored_count = 0;
  std::deque<PipelinedCall> calls;
  std::shared_ptr<Upstream> upstream = Upstreams(*this, 1000).get(env, {{"central", 1463}});

 private:
  class DelayedStream final : public Stream {
   public:
    DelayedStream(UpstreamPipeline& test, bool is_closed) : test_(test), is_closed_(is_closed) {}

    void write(std::string_view bytes) override {
      if (is_closed_) return;
      ++test_.stored_count;
      replies_ += write_log_reply(true, read_call_header(bytes.substr(frame_length_size)).sequence, true);
      reply_time_ = test_.simulator.now() + 100ms;
    }
    std::size_t read_some(std::span<char> buffer, Duration) override {
      if (is_closed_) throw ConnectionClosed("the connection was closed");
      if (test_.simulator.now() < reply_time_) test_.simulator.sleep(reply_time_ - test_.simulator.now());
      const std::size_t size = replies_.copy(buffer.data(), buffer.size());
      replies_.erase(0, size);
      return size;
    }

   private:
    UpstreamPipeline& test_;
    bool is_closed_;
    std::string replies_;
    TimePoint reply_time_{};
  };

  std::unique_ptr<Stream> connect(const Destination&, std::stop_token) override {
    return std::make_unique<DelayedStream>(*this, ++connection_count_ > max_connection_count);
  }

  std::size_t connection_count_ = 0;
  Message message_{"web", "hello"};
};

TEST_F(UpstreamPipeline, AThousandCallsShareAFewRoundTrips) {
  EXPECT_LT(run_calls(1000), 500ms);  // of the simulated clock
  EXPECT_EQ(count_accepted_calls(), 1000U);
}

TEST_F(UpstreamPipeline, ARefusedExtraConnectionFailsOnlyItsOwnCalls) {
  max_connection_count = 3;
  run_calls(32);
  EXPECT_EQ(stored_count, 12U);
  EXPECT_EQ(count_accepted_calls(), stored_count);
  EXPECT_NO_THROW(upstream->check_up());
}

}  // namespace
}  // namespace scribed
