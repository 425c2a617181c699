#pragma once

#include "stores/file/file_options.h"

namespace scribed {

/// Makes the FileStore of one output.
using FileStoreMaker = std::unique_ptr<Store> (*)(const StoreContext& context,
                                                  std::shared_ptr<const FileOptions> options, Output output);

/// For `options` with placeholders. Its stores have a FileStore for each path that their messages expand to.
StoreFactory make_partitioned_file_factory(FileOptions options, std::uint64_t max_memory,
                                           FileStoreMaker make_file_store);

}  // namespace scribed
