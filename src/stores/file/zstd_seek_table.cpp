#include "stores/file/zstd_seek_table.h"

#include "util/bytes.h"

namespace scribed {
namespace {

constexpr std::uint32_t skippable_frame_magic = 0x184D2A5E;
constexpr std::uint32_t seekable_magic = 0x8F92EAB1;
constexpr std::size_t seek_header_size = 8;
constexpr std::size_t seek_entry_size = 8;
constexpr std::size_t seek_footer_size = 9;
constexpr std::uint32_t max_frame_count = 1'000'000;

}  // namespace

std::string encode_zstd_seek_table(std::span<const ZstdFrameSizes> frames) {
  ByteWriter out;
  out.word(skippable_frame_magic);
  out.word(static_cast<std::uint32_t>(frames.size() * seek_entry_size + seek_footer_size));
  for (const ZstdFrameSizes& frame : frames) out.word(frame.compressed_size).word(frame.content_size);
  return out.word(static_cast<std::uint32_t>(frames.size()))
      .word(std::uint8_t{0})
      .word(seekable_magic)
      .take();
}

std::vector<ZstdFrameSizes> read_zstd_seek_table(File& file) {
  const std::uint64_t file_size = file.info().size;
  if (file_size < seek_header_size + seek_footer_size) return {};
  std::string bytes(seek_footer_size, '\0');
  file.read(file_size - bytes.size(), bytes);
  ByteReader footer(bytes);
  const auto frame_count = footer.word<std::uint32_t>();
  const std::uint64_t table_size = seek_header_size + frame_count * seek_entry_size + seek_footer_size;
  if (footer.word<std::uint8_t>() != 0 || footer.word<std::uint32_t>() != seekable_magic ||
      frame_count > max_frame_count || table_size > file_size)
    return {};

  bytes.resize(frame_count * seek_entry_size);
  file.read(file_size - table_size + seek_header_size, bytes);
  std::vector<ZstdFrameSizes> frames;
  std::uint64_t total_size = table_size;
  for (ByteReader in(bytes); !in.empty(); total_size += frames.back().compressed_size)
    frames.push_back({in.word<std::uint32_t>(), in.word<std::uint32_t>()});
  if (total_size != file_size) frames.clear();
  return frames;
}

}  // namespace scribed
