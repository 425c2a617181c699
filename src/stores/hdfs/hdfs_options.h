#pragma once

#include <functional>

#include "api/environment.h"
#include "config/options.h"

namespace scribed {

/// The option table of fs_type=hdfs. `file_path` is null for a local store, and then the result is empty.
/// All stores that the result is called for share one file system. Neither step opens a connection.
std::function<std::shared_ptr<FileSystem>(Environment&)> read_hdfs_options(Options& options,
                                                                           const std::string* file_path);

}  // namespace scribed
