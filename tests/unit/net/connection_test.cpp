#include "net/server/connection.h"

#include <gtest/gtest.h>

#include "support/test_environment.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

/// The peer's end of a FakeSocket.
struct FakePeer {
  std::string unread;
  std::string received;
  bool has_ended = false;
  bool is_closed = false;
};

class FakeSocket final : public Socket {
 public:
  FakeSocket(SimulatedScheduler& loop, const Clock& clock, FakePeer& peer)
      : loop_(loop), clock_(clock), peer_(peer) {}
  ~FakeSocket() override { peer_.is_closed = true; }

  void start_handshake(std::function<void(const std::string&)> on_done) override {
    loop_.post([on_done] { on_done(""); });
  }
  void read_some(std::span<char> buffer, Handler on_done) override {
    loop_.post_at(clock_.now() + 1ms, [this, buffer, on_done] {
      if (peer_.is_closed) return on_done(0);
      if (peer_.unread.empty() && !peer_.has_ended) return read_some(buffer, on_done);
      const std::size_t size = peer_.unread.copy(buffer.data(), buffer.size());
      peer_.unread.erase(0, size);
      on_done(size);
    });
  }
  void write(std::string_view bytes, Handler on_done) override {
    peer_.received += bytes;
    loop_.post([on_done, size = bytes.size()] { on_done(size); });
  }
  std::size_t get_available_size() override { return peer_.unread.size(); }
  void shut_down_reading() override { peer_.has_ended = true; }
  void shut_down_writing() override {}
  void close() override { peer_.is_closed = true; }

 private:
  SimulatedScheduler& loop_;
  const Clock& clock_;
  FakePeer& peer_;
};

/// Submits each line, and replies with its start after + or -. "quit" ends the connection.
class LineCodec final : public Codec {
 public:
  explicit LineCodec(Backpressure backpressure) : backpressure_(backpressure) {}

  DecodeResult decode(std::string_view bytes, Channel& channel) override {
    const std::size_t end = bytes.find('\n');
    if (end == std::string_view::npos) return {};
    bytes.starts_with("quit") ? channel.close_after_replies() : finish(bytes.substr(0, end), channel);
    return {end + 1};
  }
  void finish(std::string_view line, Channel& channel) override {
    channel.get_entry_buffer().entries.push_back({"web", line});
    channel.submit({backpressure_, fmt::format("+{:.3}", line), fmt::format("-{:.3}", line)});
  }

 private:
  Backpressure backpressure_;
};

class ConnectionTest : public testing::Test, protected TestEnvironment, private RequestSink {
 protected:
  ~ConnectionTest() override { scheduler.end(); }

  void connect(Backpressure backpressure = Backpressure::reject) {
    std::make_shared<Connection>(Connection::Setup{services,
                                                   scheduler,
                                                   this,
                                                   "",
                                                   {"peer"},
                                                   std::make_unique<FakeSocket>(scheduler, simulator, peer),
                                                   std::make_unique<LineCodec>(backpressure)})
        ->start();
  }
  void receive(std::string_view bytes) {
    peer.unread += bytes;
    simulator.run_for(100ms);
  }
  void commit(bool is_stored = true) {
    for (const auto& done : std::exchange(uncommitted_, {})) done(is_stored);
    simulator.run_for(100ms);
  }

  std::shared_ptr<ConnectionServices> services = std::make_shared<ConnectionServices>(env, 1'000'000);
  FakePeer peer;
  std::string rejected_text = "full";
  std::vector<std::string> accepted;

 private:
  void submit(IngestRequest request) override {
    const std::string_view text = request.entries.front().text;
    if (text == rejected_text) return request.decided(false);
    accepted.emplace_back(text);
    uncommitted_.push_back(std::move(request.done));
    request.decided(true);
  }

  std::vector<std::function<void(bool)>> uncommitted_;
};

TEST_F(ConnectionTest, RepliesWaitForTheCommitAndKeepTheOrderOfRequests) {
  connect();
  receive("a\nfull\nb\n");
  EXPECT_EQ(accepted, (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(peer.received, "");
  commit();
  EXPECT_EQ(peer.received, "+a-ful+b");
}

TEST_F(ConnectionTest, AnUnknownOutcomeClosesItWithoutAReply) {
  connect();
  receive("a\n");
  commit(false);
  EXPECT_TRUE(peer.is_closed);
  EXPECT_EQ(peer.received, "");
}

TEST_F(ConnectionTest, StopReadingRetriesAndKeepsTheOrder) {
  connect(Backpressure::stop_reading);
  receive("full\nb\n");
  EXPECT_TRUE(accepted.empty());
  rejected_text.clear();
  receive("");
  EXPECT_EQ(accepted, (std::vector<std::string>{"full", "b"}));
}

TEST_F(ConnectionTest, TheEndOfTheStreamFinishesThePartialFrameAndWaitsForItsReply) {
  connect();
  peer.has_ended = true;
  receive("a\nb");
  EXPECT_FALSE(peer.is_closed);
  commit();
  EXPECT_EQ(peer.received, "+a+b");
  EXPECT_TRUE(peer.is_closed);
}

TEST_F(ConnectionTest, AStalledFrameTimesOutAndFreesItsMemory) {
  connect();
  receive(std::string(100'000, 'x'));
  EXPECT_GE(services->memory.medium_frames.get_budget().used(), 100'000U);
  simulator.run_for(32s);
  commit();
  EXPECT_TRUE(peer.is_closed);
  EXPECT_EQ(accepted, std::vector{std::string(100'000, 'x')});
  EXPECT_EQ(services->memory.medium_frames.get_budget().used(), 0U);
}

TEST_F(ConnectionTest, InputAfterTheLastRequestIsDiscardedUntilTheLingerTimeout) {
  connect();
  receive("a\nquit\nb\n");
  commit();
  receive("c\n");
  EXPECT_EQ(peer.received, "+a");
  EXPECT_EQ(peer.unread, "");
  EXPECT_FALSE(peer.is_closed);
  simulator.run_for(4s);
  EXPECT_TRUE(peer.is_closed);
  EXPECT_EQ(accepted.size(), 1U);
}

}  // namespace
}  // namespace scribed
