#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "util/text.h"

namespace scribed {

enum class Counter {
  received_good,
  received_bad,
  received_blank_category,
  received_again,
  denied_for_queue_size,
  denied_for_rate,
  ignored,
  requeue,
  lost,
  bytes_lost,
  retries,
  sent,
  trimmed,
  subscription_gaps,
  lines_split,
  set_aside,
  received_malformed,
  requests_refused,
  datagrams_dropped,
  filtered,
  redacted,
};

struct CounterInfo {
  std::string_view name;  // as fb303 shows it
  std::string_view help;
};

/// In the order of the enum.
inline constexpr auto counter_infos = std::to_array<CounterInfo>({
    {"received good", "Messages accepted."},
    {"received bad", "Messages whose category had no route when they arrived."},
    {"received blank category", "Messages dropped because their category is empty."},
    {"received again", "Messages that another scribed sent twice, and that were stored once."},
    {"denied for queue size", "Calls refused because a queue, the memory or the journal was full."},
    {"denied for rate", "Calls refused by max_msg_per_second."},
    {"ignored", "Messages discarded by a null store."},
    {"requeue", "Messages that a store failed to take and that are offered again."},
    {"lost",
     "Messages dropped by a configured limit or policy, by a file format, or by Redis while pending."},
    {"bytes lost", "Bytes of damaged or missing journal and spool records, and of tailed files gone unread."},
    {"retries", "Failed attempts of a buffer store to use its primary."},
    {"sent", "Messages taken by another server."},
    {"trimmed", "Items dropped from Redis by max_length."},
    {"subscription gaps", "Times that a Redis subscription was lost and renewed."},
    {"lines split", "Times that a tailed line or a syslog record was split at its size limit."},
    {"set aside", "Messages that a destination can never take, kept on disk."},
    {"received malformed", "Records that did not parse, and were stored as they arrived."},
    {"requests refused", "HTTP, OTLP and Forward requests refused as invalid, too large or unauthorized."},
    {"datagrams dropped", "Datagrams dropped by the kernel, by allow_from, or because a queue was full."},
    {"filtered", "Messages dropped by the `include` or `exclude` patterns of a filter."},
    {"redacted", "Messages in whose text or attributes a filter replaced something."},
});

using CounterValues = std::array<std::uint64_t, counter_infos.size()>;

/// The counters of one category.
class CounterSet {
 public:
  void add(Counter counter, std::uint64_t amount = 1) {
    values_[std::to_underlying(counter)].fetch_add(amount, std::memory_order_relaxed);
  }
  /// For a counter that only one thread adds to. It spares the locked instruction, which would wait for every
  /// message that was just copied.
  void add_exclusively(Counter counter, std::uint64_t amount) {
    auto& value = values_[std::to_underlying(counter)];
    value.store(value.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }
  CounterValues values() const;

 private:
  std::array<std::atomic<std::uint64_t>, counter_infos.size()> values_{};
};

/// All counters of a server. Safe to call from any thread.
class Counters {
 public:
  struct Snapshot {
    CounterValues overall{};
    std::map<std::string, CounterValues> categories;
  };

  /// Past this many categories, further ones count only in the overall sums.
  static constexpr std::size_t max_categories = 200'000;

  /// Counts that belong to no category.
  CounterSet& overall() { return *overall_; }
  std::shared_ptr<CounterSet> of(std::string_view category);

  /// Counts each message under its own `category`.
  template <class Messages>
  void count(Counter counter, const Messages& messages) {
    for (auto first = messages.begin(); first != messages.end();) {
      const auto last = std::find_if(
          first, messages.end(), [&](const auto& message) { return message.category != first->category; });
      of(first->category)->add(counter, last - first);
      first = last;
    }
  }

  /// Folds a category into the overall sums, unless someone still holds its set.
  void forget(std::string_view category);

  Snapshot snapshot() const;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<CounterSet> overall_ = std::make_shared<CounterSet>();
  std::unordered_map<std::string, std::shared_ptr<CounterSet>, StringHash, std::equal_to<>> categories_;
};

}  // namespace scribed
