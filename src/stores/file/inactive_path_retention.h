#pragma once

#include <functional>
#include <map>

#include "stores/file/retention_manager.h"

namespace scribed {

/// Applies retention to the paths of a template that have files on disk but no FileStore. All their files are
/// closed, since a FileStore of such a template never appends to a file that it finds.
class InactivePathRetention {
 public:
  /// `options` must outlive this.
  InactivePathRetention(Environment& env, const FileOptions& options, Output pattern);

  /// Searches the disk, and returns how long after this search the next is due. It skips the outputs for
  /// which `is_active` returns true.
  Duration apply(const std::function<bool(const Output&)>& is_active);

  /// Stops the work on `output`, which is about to get a FileStore.
  void cancel(const Output& output);

 private:
  bool has_work(const Output& output, std::span<const SeriesFile> closed) const;

  Environment& env_;
  const FileOptions& options_;
  Output pattern_;
  std::shared_ptr<FileSystem> files_;
  std::map<std::string, RetentionManager> managers_;  // by identity, only for outputs with work to do
};

}  // namespace scribed
