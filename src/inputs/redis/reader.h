#pragma once

#include "api/input.h"
#include "inputs/redis/input_options.h"
#include "net/redis/client.h"
#include "util/backoff.h"

namespace scribed::redis {

/// The longest that a reader waits for the journal or for room, before it looks up again.
inline constexpr std::chrono::milliseconds short_wait{100};

/// What the thread of one input works with.
class ReaderContext {
 public:
  ReaderContext(const InputContext& input, Dialer& dialer, InputOptions settings);

  /// Asks the reader to wind up. Callable from any thread, as is abort().
  void stop() { stop_.request_stop(); }
  /// Makes every call to Redis throw, now and later.
  void abort() { abort_.request_stop(); }
  bool is_stopping() const { return stop_.stop_requested(); }

  /// Runs a step that is aborted by stop(), since there is nothing to wind up meanwhile.
  template <class Step>
  auto abortably(const Step& step) {
    const std::stop_callback on_stop(stop_.get_token(), [this] { abort(); });
    return step();
  }

  /// How long a command should block when there is nothing to read. It is short while a WARNING is shown,
  /// which the reply will clear.
  std::chrono::milliseconds blocking_time() const;

  void note_working();
  /// Shows a WARNING and sleeps, longer each time.
  void back_off(std::string_view error_text);

  Environment& env;
  Inlet& inlet;
  const MetadataFactory metadata;
  const InputOptions options;

 private:
  std::stop_source stop_;
  std::stop_source abort_;
  HealthCondition condition_;
  Backoff backoff_;

 public:
  Client client;
};

/// Reads one kind of key.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Reads until it is asked to stop. After it has thrown, it is called again.
  virtual void run() = 0;
};

/// How many items to ask for, so that a batch stays within `batch_bytes`. It starts low and learns.
class BatchSizer {
 public:
  explicit BatchSizer(const InputOptions& options) : options_(options) {}

  std::size_t count() const { return std::min(count_, options_.batch_count); }

  void note(std::size_t items, std::size_t bytes) {
    if (items == 0) return;
    // Half, so that batches which vary a little do not hit the bound.
    const std::size_t fitting = options_.batch_bytes / 2 / (bytes / items + 1);
    count_ = std::clamp<std::size_t>(fitting, 1, std::max(count_, 4 * items));
  }

 private:
  const InputOptions& options_;
  std::size_t count_ = 1;
};

std::unique_ptr<Reader> make_list_reader(ReaderContext& context);
std::unique_ptr<Reader> make_channel_reader(ReaderContext& context);
std::unique_ptr<Reader> make_stream_reader(ReaderContext& context);

}  // namespace scribed::redis
