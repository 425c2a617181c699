#include "protocols/compression/decompressor.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <new>

#include "util/error.h"

namespace scribed {
namespace {

using namespace std::string_view_literals;

class GzipDecompressor final : public Decompressor {
 public:
  GzipDecompressor() {
    constexpr int gzip_header_flag = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_header_flag) != Z_OK) throw std::bad_alloc();
  }
  GzipDecompressor(const GzipDecompressor&) = delete;
  GzipDecompressor& operator=(const GzipDecompressor&) = delete;
  ~GzipDecompressor() override { inflateEnd(&stream_); }

  void decompress(std::string_view& input, std::span<char>& output) override {
    if (is_at_frame_end_) {
      // Like gzip(1), accept zero padding after a member.
      input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
      if (input.empty()) return;
      inflateReset(&stream_);
    }
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int result = inflate(&stream_, Z_NO_FLUSH);
    input.remove_prefix(input.size() - stream_.avail_in);
    output = output.last(stream_.avail_out);
    is_at_frame_end_ = result == Z_STREAM_END;
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
      throw Error("corrupt gzip data: {}", stream_.msg ? stream_.msg : zError(result));
  }

  bool is_at_frame_end() const override { return is_at_frame_end_; }

 private:
  z_stream stream_{};
  bool is_at_frame_end_ = false;
};

class ZstdDecompressor final : public Decompressor {
 public:
  ZstdDecompressor() {
    if (!context_) throw std::bad_alloc();
  }

  void decompress(std::string_view& input, std::span<char>& output) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &out, &in);
    input.remove_prefix(in.pos);
    output = output.subspan(out.pos);
    if (ZSTD_isError(result)) throw Error("corrupt zstd data: {}", ZSTD_getErrorName(result));
    if (in.pos > 0 || out.pos > 0) is_at_frame_end_ = result == 0;
  }

  bool is_at_frame_end() const override { return is_at_frame_end_; }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool is_at_frame_end_ = false;
};

}  // namespace

CompressionFormat detect_compression(std::string_view head) {
  if (head.starts_with("\x1f\x8b")) return CompressionFormat::gzip;
  // pzstd starts with a skippable frame.
  if (head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("\x50\x2a\x4d\x18"))
    return CompressionFormat::zstd;
  // compress, xz, lz4, zip
  constexpr std::array magics{"\x1f\x9d"sv, "\xfd\x37zXZ"sv, "\x04\x22\x4d\x18"sv, "PK\x03\x04"sv};
  const bool is_bzip2 = head.size() >= 10 && head.starts_with("BZh") && head.substr(4, 6) == "1AY&SY";
  return is_bzip2 || std::ranges::any_of(magics, [&](auto magic) { return head.starts_with(magic); })
             ? CompressionFormat::unsupported
             : CompressionFormat::none;
}

std::unique_ptr<Decompressor> Decompressor::create(CompressionFormat compression) {
  if (compression == CompressionFormat::gzip) return std::make_unique<GzipDecompressor>();
  return std::make_unique<ZstdDecompressor>();
}

}  // namespace scribed
