#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace scribed {

enum class CompressionFormat { none, gzip, zstd, unsupported };

/// The bytes that detect_compression() needs.
inline constexpr std::size_t max_magic_size = 10;

CompressionFormat detect_compression(std::string_view head);

/// A streaming decoder for one or more concatenated gzip members or zstd frames.
class Decompressor {
 public:
  /// `compression` is gzip or zstd.
  static std::unique_ptr<Decompressor> create(CompressionFormat compression);

  virtual ~Decompressor() = default;

  /// Removes the bytes that it has read from the front of `input`, and those that it has written from the
  /// front of `output`. Throws Error if the data is corrupt.
  virtual void decompress(std::string_view& input, std::span<char>& output) = 0;
  /// Whether the input so far ends at the end of a member or frame.
  virtual bool is_at_frame_end() const = 0;
};

}  // namespace scribed
