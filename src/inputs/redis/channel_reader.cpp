#include "inputs/redis/categorizer.h"
#include "inputs/redis/reader.h"

namespace scribed::redis {
namespace {

using namespace std::chrono_literals;

constexpr Duration silence_before_ping = 1s;

/// While there is no room it does not read. Redis then holds the messages, up to its limit for a subscriber.
class ChannelReader final : public Reader {
 public:
  explicit ChannelReader(ReaderContext& context)
      : context_(context),
        options_(context.options),
        is_pattern_(options_.data_type == InputOptions::DataType::pattern_channel),
        categorizer_(context) {}

  void run() override {
    const auto connection = context_.abortably([&] {
      Locator& locator = context_.client.locator();
      auto subscriber = locator.connect(locator.address_of(options_.key));
      subscriber->require({is_pattern_ ? "PSUBSCRIBE" : "SUBSCRIBE", options_.key});
      return subscriber;
    });
    context_.note_working();
    try {
      listen(*connection);
    } catch (const std::exception&) {
      context_.env.counters.of(options_.usual_category())->add(Counter::subscription_gaps);
      throw;
    }
    // All that was published before Redis confirms this is still taken.
    connection->send(Command{is_pattern_ ? "PUNSUBSCRIBE" : "UNSUBSCRIBE"});
    while (!is_unsubscribed_) take_batch(*connection);
  }

 private:
  void listen(Connection& connection) {
    TimePoint heard_at = context_.env.clock.now();
    TimePoint pinged_at = never;
    while (!context_.is_stopping()) {
      const bool has_heard = take_batch(connection);
      const TimePoint now = context_.env.clock.now();
      if (has_heard) {
        heard_at = now;
        pinged_at = never;
      } else if (pinged_at != never) {
        if (now - pinged_at > options_.server.timeout) connection.fail_as_unresponsive();
      } else if (now - heard_at > silence_before_ping) {
        connection.send(Command{"PING"});
        pinged_at = now;
      }
    }
  }

  /// Returns whether Redis has sent anything.
  bool take_batch(Connection& connection) {
    Replies replies;
    try {
      while (replies.size() < options_.batch_count && replies.bytes() < options_.batch_bytes &&
             connection.try_receive(replies, replies.size() == 0 ? short_wait : 0ms)) {
      }
    } catch (const Outage&) {
      submit(replies);  // nobody else has these
      throw;
    }
    submit(replies);
    return replies.size() > 0;
  }

  void submit(const Replies& replies) {
    categorizer_.clear();
    for (std::size_t i = 0; i < replies.size(); ++i) {
      const Value reply = replies[i];
      if (!reply.is_array()) continue;  // a refused PING is a sign of life too
      const std::string_view kind = reply[0].text();
      if (kind == "message") categorizer_.add(reply[2].text(), reply[1].text());
      if (kind == "pmessage") categorizer_.add(reply[3].text(), reply[2].text());
      is_unsubscribed_ |= kind.ends_with("unsubscribe");
    }
    const std::span<const Entry> entries = categorizer_.entries();
    while (!entries.empty() && !context_.inlet.submit(entries, {}, has_given_up_ ? 0ms : short_wait)) {
      if (!context_.is_stopping()) continue;
      give_up_at_ = std::min(give_up_at_, context_.env.clock.now() + 5 * short_wait);
      if (context_.env.clock.now() < give_up_at_) continue;
      if (!std::exchange(has_given_up_, true)) {
        context_.env.log.warning("redis input {}: stopping with no room for what was published; it is lost",
                                 options_.key);
      }
      return context_.env.counters.of(options_.usual_category())->add(Counter::lost, entries.size());
    }
  }

  ReaderContext& context_;
  const InputOptions& options_;
  bool is_pattern_;
  Categorizer categorizer_;
  bool is_unsubscribed_ = false;
  TimePoint give_up_at_ = never;
  bool has_given_up_ = false;
};

}  // namespace

std::unique_ptr<Reader> make_channel_reader(ReaderContext& context) {
  return std::make_unique<ChannelReader>(context);
}

}  // namespace scribed::redis
