#pragma once

#include <array>
#include <functional>

#include "fs/file_system.h"

namespace scribed {

enum class Compression { none, zstd, gzip };

inline constexpr std::array<std::string_view, 2> compressed_suffixes{".zst", ".gz"};

constexpr std::string_view suffix_of(Compression format) {
  return format == Compression::none ? "" : compressed_suffixes[static_cast<std::size_t>(format) - 1];
}

/// Writes the first `size` bytes of `from` to the empty file `to`, as gzip or in zstd's seekable format. The
/// same bytes always give the same result. Returns false, leaving `to` unfinished, once `is_expected` does.
bool compress(Compression format, File& from, std::uint64_t size, File& to,
              const std::function<bool()>& is_expected);

}  // namespace scribed
