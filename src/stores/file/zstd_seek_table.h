#pragma once

// The seek table of zstd's seekable format: a skippable frame at the end of a file that lists the sizes of
// the frames before it. Every zstd decoder ignores it.

#include <vector>

#include "fs/file_system.h"

namespace scribed {

struct ZstdFrameSizes {
  std::uint32_t compressed_size = 0;
  std::uint32_t content_size = 0;
};

std::string encode_zstd_seek_table(std::span<const ZstdFrameSizes> frames);

/// Empty unless `file` ends in a table that accounts for all of its bytes.
std::vector<ZstdFrameSizes> read_zstd_seek_table(File& file);

}  // namespace scribed
