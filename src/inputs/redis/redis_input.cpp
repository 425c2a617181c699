#include "inputs/redis/redis_input.h"

#include <future>

#include "inputs/redis/lag_monitor.h"
#include "inputs/redis/reader.h"

namespace scribed {
namespace redis {
namespace {

using namespace std::chrono_literals;

constexpr Duration time_to_wind_up = 1s;

std::unique_ptr<Reader> make_reader(ReaderContext& context) {
  if (context.options.data_type == InputOptions::DataType::list) return make_list_reader(context);
  if (context.options.data_type == InputOptions::DataType::stream) return make_stream_reader(context);
  return make_channel_reader(context);
}

/// Keeps a reader running on a thread of its own.
class RedisInput final : public Input {
 public:
  RedisInput(const InputContext& input, Dialer& dialer, const InputOptions& options)
      : context_(input, dialer, options),
        reader_(make_reader(context_)),
        thread_(std::async(std::launch::async, [this] { keep_reading(); })) {}

  ~RedisInput() override {
    context_.stop();
    thread_.wait_for(time_to_wind_up);
    context_.abort();
  }

  InputDetails get_details() const override { return {.unread_message_count = lag_monitor_.get_lag()}; }

 private:
  void keep_reading() {
    while (!context_.is_stopping()) {
      try {
        context_.abortably([&] { context_.client.locator().locate(); });
        reader_->run();
      } catch (const std::exception& error) {
        if (!context_.is_stopping()) context_.back_off(error.what());
      }
    }
  }

  ReaderContext context_;
  std::unique_ptr<Reader> reader_;
  mutable LagMonitor lag_monitor_{context_};
  std::future<void> thread_;  // its destructor joins
};

}  // namespace
}  // namespace redis

InputType redis_input_type(Dialer& dialer) {
  return {"redis", "Takes messages from a Redis list, channel or stream.",
          [&dialer](Options& options, const Routes& routes) -> InputFactory {
            return
                [&dialer, input = redis::read_input_options(options, routes)](const InputContext& context) {
                  return std::make_unique<redis::RedisInput>(context, dialer, input);
                };
          }};
}

}  // namespace scribed
