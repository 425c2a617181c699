#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/store.h"
#include "storage/spool.h"

namespace scribed {

class StoreConfig;

struct DeadLetterOptions {
  std::string root_directory;  // has a subdirectory for each category
  std::uint64_t max_size = 0;  // of all files under `root_directory`; 0 is no limit
  Duration check_interval{};
};

DeadLetterOptions read_dead_letter_options(StoreConfig& config);

/// Keeps the messages of one queue that their destination can never take, as spool files under the state
/// directory. The status is WARNING until someone removes those.
class DeadLetterQueue {
 public:
  /// `destination` is a product name, such as "Kafka". In lower case it names the files. Does no I/O.
  DeadLetterQueue(const StoreContext& context, DeadLetterOptions options, std::string_view destination);

  /// Returns once `batch` is durable. Throws if `max_size` is reached, so that the caller's queue keeps it.
  void add(const MessageBatch& batch, std::string_view reason);

  /// Brings the WARNING in line with the disk, and asks to be woken for as long as there is one.
  void update_health();

 private:
  std::uint64_t measure_directory(const std::string& directory) const;
  void check_size_limit(std::string_view reason) const;
  void close_removed_files();

  Environment& env_;
  StoreHost& host_;
  DeadLetterOptions options_;
  std::string destination_;
  SpoolOptions spool_options_;
  std::optional<Spool> spool_;
  std::uint64_t directory_size_ = 0;  // when it was last measured
  HealthCondition condition_;
  std::string last_reason_;
  TimePoint next_check_time_{};
};

}  // namespace scribed
