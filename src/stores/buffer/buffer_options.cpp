#include "stores/buffer/buffer_options.h"

#include <charconv>

#include "engine/delivery/survey.h"
#include "engine/delivery/tree_builder.h"

namespace scribed {
namespace {

constexpr std::uint64_t min_spool_file_size = 1024 * 1024;
constexpr std::uint64_t scribes_default_file_size = 1'000'000'000;

double read_ratio(Options& options) {
  const std::string text = options.text(
      "buffer_bypass_max_ratio", "0.75",
      "With `flush_streaming`, replay pauses while the queue is fuller than this share of `max_queue_size`.");
  double ratio = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), ratio);
  if (error != std::errc{} || end != text.data() + text.size() || !(ratio > 0 && ratio <= 1)) {
    options.error(
        "buffer_bypass_max_ratio",
        fmt::format("buffer_bypass_max_ratio={} is not a number above 0 and up to 1, such as 0.75", text));
  }
  return ratio;
}

void read_secondary(StoreConfig& config, BufferOptions& buffer) {
  const bool replays =
      config.flag("replay_buffer", true,
                  "With `no`, the secondary is an ordinary store of any type, and is never replayed.",
                  ScribeReads::only_yes);
  if (!config.has_child("secondary")) {
    if (!replays) config.error("replay_buffer", "replay_buffer=no needs a <secondary> block");
    buffer.state_directory = config.scope().state_directory;
    return;
  }
  const std::string type = config.child_type("secondary");
  if (!replays || type != "file") {
    buffer.secondary = config.child("secondary");
    if (replays && type != "null" &&
        std::ranges::count(config.scope().registry.stores, type, &StoreType::name) > 0) {
      config.error_at(
          config.child_line("secondary"),
          fmt::format("a {} store cannot be replayed; use type=file, or set replay_buffer=no", type));
    }
    return;
  }
  config.read_child("secondary", [&](StoreConfig& secondary) {
    buffer.spool = read_file_options(secondary);
    if (buffer.spool->has_placeholders()) {
      secondary.error("file_path", "the path of a spool cannot have placeholders, unless replay_buffer=no");
    }
    if (buffer.spool->is_hdfs)
      secondary.error("fs_type", "a spool must be on a local disk, unless replay_buffer=no");
  });
}

}  // namespace

std::optional<Output> BufferOptions::spool_output(const StoreContext& context) const {
  if (secondary) return std::nullopt;
  Output output;
  if (spool) {
    output = spool->output_for(context);
    output.with_categories = context.is_shared || spool->layout.write_category;
  } else if (!context.queue.empty()) {
    output = {join_path(state_directory, get_default_spool_directory(context)),
              file_name_for(context.category)};
  } else {
    return std::nullopt;
  }
  output.is_spool = true;
  output.dated = false;
  return output;
}

SpoolOptions BufferOptions::spool_options(const Output& output, const StoreContext& context) const {
  SpoolOptions options = spool_options_of(output, context.category);
  if (!spool) return options;
  options.file_size = std::clamp(spool->max_size, min_spool_file_size, options.file_size);
  options.max_total_size = spool->max_total_size;
  // Space comes back a file at a time.
  if (options.max_total_size > 0) options.file_size = std::min(options.file_size, options.max_total_size / 4);
  return options;
}

BufferOptions read_buffer_options(StoreConfig& config) {
  BufferOptions buffer{config.child("primary")};
  read_secondary(config, buffer);
  buffer.retry = RetryPolicy::read(config);
  const auto files = config.number(
      "buffer_send_rate", 0, 1, 1'000'000'000,
      "Limits replay, beyond the live traffic, to this many times the secondary's `max_size` in each "
      "`check_interval`. Unset: no limit.");
  buffer.replay_allowance =
      files * std::min(buffer.spool ? buffer.spool->max_size : ~0UL, scribes_default_file_size);
  buffer.replay_period = config.scope().check_interval;
  buffer.flush_streaming = config.flag("flush_streaming", false,
                                       "Send new messages ahead of the backlog, which gives up their order.",
                                       ScribeReads::only_yes);
  buffer.bypass_max_ratio = read_ratio(config);
  if (buffer.flush_streaming) config.note_forgotten_by_scribe("flush_streaming");
  return buffer;
}

}  // namespace scribed
