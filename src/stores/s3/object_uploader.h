#pragma once

#include <cstdint>
#include <string>

#include "api/environment.h"
#include "stores/s3/s3_options.h"

namespace scribed {

/// An object whose content is the first `size` bytes of a local file, compressed.
struct ObjectSource {
  std::string path;
  std::string key;
  Compression compression = Compression::none;
  std::uint64_t size = 0;
};

/// Uploads the object, and then removes its file. A missing file counts as uploaded. Repeating an upload
/// replaces the object with the same bytes. Throws Error.
void upload_object(Environment& env, const S3Options& options, const ObjectSource& source);

}  // namespace scribed
