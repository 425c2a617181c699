#pragma once

#include "fs/file_system.h"

namespace scribed {

/// Whether the journal in `directory` has a message that is not known to be durable in its stores. Changes
/// nothing on disk. Throws if the journal cannot be read.
bool has_undelivered_messages(FileSystem& files, const std::string& directory);

}  // namespace scribed
