#pragma once

#include <stop_token>
#include <utility>

#include "inputs/tail/config/route_checks.h"
#include "inputs/tail/file_health.h"
#include "inputs/tail/files/file_table.h"

namespace scribed::tail {

/// What the scanner, the resolver and the reader of one input share. Only the input's thread uses it.
struct Context {
  Environment& env;
  Inlet& inlet;
  MetadataFactory metadata;
  const TailOptions& options;
  OwnFiles own_files;
  std::size_t max_open_count;
  std::stop_token stop;

  Encoding encoding{options.lines.encoding, options.lines.terminator};
  CursorStore cursors{options, inlet};
  FileTable files{options.source, cursors, env.clock, max_open_count, stop};
  FileHealth health{env};
  bool has_logged_own_file = false;

  TimePoint get_time() const { return env.clock.now(); }
  /// No file that is created or written from now on has an earlier timestamp.
  WallTime get_file_time() const { return env.clock.wall_time() - timestamp_lag; }

  /// Whether `ignore_older` applies to a new file.
  bool is_too_old(const FileStatus& status) const {
    return options.ignore_older > Duration::zero() &&
           status.modified < env.clock.wall_time() - options.ignore_older;
  }

  /// Whether the server itself writes `path`, which must not be read then.
  bool is_own_file(const std::string& path) {
    if (!own_files.contains(path, env.claims)) return false;
    if (!std::exchange(has_logged_own_file, true))
      env.log.warning("tail: the server's own files, such as {}, are not read", path);
    return true;
  }
};

}  // namespace scribed::tail
