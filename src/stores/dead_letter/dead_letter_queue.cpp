#include "stores/dead_letter/dead_letter_queue.h"

#include <algorithm>
#include <utility>

#include "api/store_config.h"
#include "util/error.h"
#include "util/text.h"

namespace scribed {

DeadLetterOptions read_dead_letter_options(StoreConfig& config) {
  return {
      .root_directory = join_path(config.scope().state_directory, "set_aside"),
      .max_size = config.size("dead_letter_max_size", "1GB",
                              "Once all dead-letter files of the server take this much, a message that the "
                              "destination can never take blocks its category. 0 is no limit."),
      .check_interval = config.scope().check_interval};
}

DeadLetterQueue::DeadLetterQueue(const StoreContext& context, DeadLetterOptions options,
                                 std::string_view destination)
    : env_(context.env),
      host_(context.host),
      options_(std::move(options)),
      destination_(destination),
      spool_options_{join_path(options_.root_directory, file_name_for(context.category)),
                     lower_case(destination),
                     {context.category}},
      condition_(env_.health, "category " + context.category) {}

void DeadLetterQueue::add(const MessageBatch& batch, std::string_view reason) {
  close_removed_files();
  check_size_limit(reason);
  if (!spool_) spool_.emplace(env_, spool_options_);
  spool_->append(batch);
  spool_->sync();
  env_.counters.count(Counter::set_aside, batch.messages);
  last_reason_ = reason;
  next_check_time_ = {};
  update_health();
}

void DeadLetterQueue::update_health() {
  if (const TimePoint now = env_.clock.now(); now >= next_check_time_) {
    close_removed_files();
    const auto is_own_file = [&](const std::string& name) {
      return Spool::is_file_of(spool_options_.base, name);
    };
    if (std::ranges::any_of(env_.files.list(spool_options_.directory), is_own_file)) {
      condition_.raise(fmt::format("messages that {} cannot take are set aside in {}", destination_,
                                   spool_options_.directory),
                       last_reason_);
      next_check_time_ = now + options_.check_interval;
    } else {
      condition_.clear();
      next_check_time_ = never;
    }
  }
  if (next_check_time_ != never) host_.wake_at(next_check_time_);
}

std::uint64_t DeadLetterQueue::measure_directory(const std::string& directory) const {
  std::uint64_t size = 0;
  for (const std::string& name : env_.files.list(directory))
    size += env_.files.info(join_path(directory, name)).value_or(FileInfo{}).size;
  return size;
}

// The disk is measured each time, since other queues add files and the operator removes them.
void DeadLetterQueue::check_size_limit(std::string_view reason) const {
  if (options_.max_size == 0) return;
  std::uint64_t size = 0;
  for (const std::string& name : env_.files.list(options_.root_directory))
    size += measure_directory(join_path(options_.root_directory, name));
  if (size < options_.max_size) return;
  throw Error("{}; the dead-letter files in {} have reached dead_letter_max_size ({}), so remove some",
              reason, options_.root_directory, human_bytes(options_.max_size));
}

// A Spool keeps a removed file open for its reader, which would keep the disk space in use.
void DeadLetterQueue::close_removed_files() {
  if (!spool_) return;
  const std::uint64_t previous_size =
      std::exchange(directory_size_, measure_directory(spool_options_.directory));
  if (directory_size_ < previous_size) spool_.reset();
}

}  // namespace scribed
