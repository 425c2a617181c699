#pragma once

#include "api/store_config.h"
#include "stores/file/compression.h"
#include "stores/file/message_layout.h"

namespace scribed {

struct Rotation {
  enum class Period { none, hourly, daily, fixed };
  Period period = Period::none;
  Duration length{};  // of a fixed period
  int hour = 1;
  int minute = 15;
};

/// What becomes of closed files. A limit of zero is none.
struct RetentionPolicy {
  Compression compression = Compression::none;
  Duration max_age{};
  std::uint64_t max_total_size = 0;

  bool has_limit() const { return max_age > Duration::zero() || max_total_size > 0; }
  bool is_enabled() const { return compression != Compression::none || has_limit(); }
  bool exceeds_size(std::uint64_t size) const { return max_total_size > 0 && size > max_total_size; }
  bool is_expired(const FileInfo& file, WallTime now) const;
  /// How long after one application the next is due, if no file is closed before.
  Duration get_interval() const;
};

struct FileOptions {
  std::string type;
  int line = 0;
  std::string file_path;
  std::string base_filename;
  std::string sub_directory;
  bool use_hostname_sub_directory = false;
  bool is_hdfs = false;
  MessageLayout layout;
  std::uint64_t max_size = 0;  // never 0 once read
  std::uint64_t max_write_size = 0;
  std::uint64_t max_total_size = 0;
  Rotation rotation;
  bool rotate_on_reopen = false;
  bool rotate_if_data = false;
  bool create_symlink = true;
  std::string base_symlink_name;
  bool write_meta = false;
  bool write_stats = false;

  // Not for spools.
  RetentionPolicy retention;
  std::size_t max_path_count = 0;
  bool has_time_index = false;
  /// Does no I/O.
  std::function<std::shared_ptr<FileSystem>(Environment&)> file_system;

  /// Whether `file_path` or `base_filename` has any. If so, PathTemplate replaces output_for().
  bool has_placeholders() const;
  /// Where the store of `context` writes.
  Output output_for(const StoreContext& context) const;
  /// The Output of `path`, which is DIRECTORY/BASE.
  Output make_output(std::string_view path) const;
  /// What follows `file_path` in the directory of the store of `context`.
  std::string get_relative_directory(const StoreContext& context, bool adds_category) const;
};

/// The option tables of the file store and the thriftfile store.
FileOptions read_file_options(StoreConfig& config);
FileOptions read_thriftfile_options(StoreConfig& config);

/// The rest of both tables, which a buffer store's spool lacks.
void read_store_only_options(StoreConfig& config, FileOptions& file);

/// Keeps other stores from the files of `output`. Throws if one has them.
Claims::Claim claim_output(Environment& env, const Output& output);

}  // namespace scribed
