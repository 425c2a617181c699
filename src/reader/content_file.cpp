#include "reader/content_file.h"

#include <zstd.h>

#include <algorithm>
#include <deque>
#include <future>
#include <thread>

#include "protocols/compression/decompressor.h"
#include "stores/file/zstd_seek_table.h"
#include "util/check.h"
#include "util/error.h"

namespace scribed {

class BlockSource {
 public:
  struct Block {
    std::uint64_t offset = 0;
    std::string_view bytes{};
  };

  virtual ~BlockSource() = default;

  /// A block that contains the content offset `offset`, valid until the next call. Empty at the end.
  virtual Block load_block(std::uint64_t offset) = 0;

  std::uint64_t disk_offset = 0;
};

namespace {

constexpr std::size_t read_block_size = 128 * 1024;
// A table with a larger frame is ignored, which bounds the memory.
constexpr std::size_t max_seekable_frame_size = 64 * 1024 * 1024;

class PlainSource final : public BlockSource {
 public:
  explicit PlainSource(File& file) : file_(file) {}

  Block load_block(std::uint64_t offset) override {
    disk_offset = offset;
    return {offset, std::string_view(buffer_).substr(0, file_.read(offset, buffer_))};
  }

 private:
  File& file_;
  std::string buffer_ = std::string(read_block_size, '\0');
};

class StreamSource final : public BlockSource {
 public:
  StreamSource(File& file, CompressionFormat compression)
      : file_(file), decompressor_(Decompressor::create(compression)) {}

  Block load_block(std::uint64_t offset) override {
    CHECK(offset >= end_offset_);
    for (;;) {
      std::span<char> free_space(output_);
      const std::size_t input_size = input_.size();
      decompressor_->decompress(input_, free_space);
      const std::size_t size = output_.size() - free_space.size();
      if (input_.size() < input_size || size > 0) is_at_frame_end_ = decompressor_->is_at_frame_end();
      end_offset_ += size;
      if (offset < end_offset_) return {end_offset_ - size, std::string_view(output_).substr(0, size)};
      if (size > 0 || !input_.empty()) continue;
      input_ = std::string_view(input_buffer_).substr(0, file_.read(disk_offset, input_buffer_));
      disk_offset += input_.size();
      if (!input_.empty()) continue;
      if (!is_at_frame_end_) throw Error("the archive is truncated after {} bytes", disk_offset);
      return {offset};
    }
  }

 private:
  File& file_;
  std::unique_ptr<Decompressor> decompressor_;
  std::string input_buffer_ = std::string(read_block_size, '\0');
  std::string_view input_;
  std::string output_ = std::string(read_block_size, '\0');
  std::uint64_t end_offset_ = 0;
  bool is_at_frame_end_ = false;
};

class SeekableZstdSource final : public BlockSource {
 public:
  SeekableZstdSource(File& file, std::span<const ZstdFrameSizes> frames, std::size_t read_ahead_count)
      : file_(file), read_ahead_count_(read_ahead_count), starts_(1) {
    for (const ZstdFrameSizes& frame : frames) {
      starts_.push_back(
          {starts_.back().disk + frame.compressed_size, starts_.back().content + frame.content_size});
    }
  }

  Block load_block(std::uint64_t offset) override {
    if (offset >= starts_.back().content) return {offset};
    const std::size_t index =
        std::ranges::upper_bound(starts_, offset, {}, &Start::content) - starts_.begin() - 1;
    const bool is_sequential = index == next_index_;
    if (!is_sequential) pending_.clear();
    std::string spare = std::move(current_);
    if (pending_.empty()) {
      current_ = decompress_frame(index, std::exchange(spare, {}));
    } else {
      current_ = pending_.front().get();
      pending_.pop_front();
    }
    next_index_ = index + 1;
    for (std::size_t ahead = next_index_ + pending_.size();
         is_sequential && pending_.size() < read_ahead_count_ && ahead + 1 < starts_.size(); ++ahead) {
      pending_.push_back(std::async(std::launch::async, &SeekableZstdSource::decompress_frame, this, ahead,
                                    std::exchange(spare, {})));
    }
    disk_offset = starts_[index].disk;
    return {starts_[index].content, current_};
  }

 private:
  struct Start {
    std::uint64_t disk = 0;
    std::uint64_t content = 0;
  };

  /// Reuses the memory of `content`. Thread-safe.
  std::string decompress_frame(std::size_t index, std::string content) const {
    const auto& [start, end] = std::tie(starts_[index], starts_[index + 1]);
    std::string input(end.disk - start.disk, '\0');
    file_.read(start.disk, input);
    content.resize(end.content - start.content);
    const std::size_t size = ZSTD_decompress(content.data(), content.size(), input.data(), input.size());
    if (size != content.size()) {
      throw Error("the zstd frame at offset {} is damaged: {}", start.disk,
                  ZSTD_isError(size) ? ZSTD_getErrorName(size) : "its size differs from the seek table");
    }
    return content;
  }

  File& file_;
  std::size_t read_ahead_count_;
  std::vector<Start> starts_;  // of each frame, and the end of the last
  std::string current_;
  std::size_t next_index_ = 0;
  std::deque<std::future<std::string>> pending_;  // the frames from `next_index_` on
};

std::unique_ptr<BlockSource> make_block_source(File& file, std::string_view suffix, bool reads_ahead) {
  if (suffix.empty()) return std::make_unique<PlainSource>(file);
  if (suffix == ".gz") return std::make_unique<StreamSource>(file, CompressionFormat::gzip);
  const std::vector<ZstdFrameSizes> frames = read_zstd_seek_table(file);
  if (frames.empty() || std::ranges::any_of(frames, [](const ZstdFrameSizes& frame) {
        return std::max(frame.content_size, frame.compressed_size) > max_seekable_frame_size;
      }))
    return std::make_unique<StreamSource>(file, CompressionFormat::zstd);
  return std::make_unique<SeekableZstdSource>(
      file, frames, reads_ahead ? std::clamp(std::thread::hardware_concurrency(), 2U, 8U) : 0);
}

}  // namespace

ContentFile::ContentFile(std::unique_ptr<File> file, std::string_view suffix, bool reads_ahead)
    : file_(std::move(file)), source_(make_block_source(*file_, suffix, reads_ahead)) {}

ContentFile::~ContentFile() = default;

std::string_view ContentFile::read(std::uint64_t offset, std::size_t min_size) {
  if (offset < block_offset_ && offset >= joined_offset_ && offset < joined_offset_ + joined_.size()) {
    joined_.erase(0, offset - joined_offset_);
  } else {
    const std::string_view bytes = read_block(offset);
    if (bytes.size() >= min_size || bytes.empty()) return bytes;
    joined_ = bytes;
  }
  joined_offset_ = offset;
  while (joined_.size() < min_size) {
    const std::string_view bytes = read_block(offset + joined_.size());
    if (bytes.empty()) break;
    joined_ += bytes.substr(0, min_size - joined_.size());
  }
  return joined_;
}

void ContentFile::discard_cache() {
  block_ = {};
  joined_.clear();
}

std::uint64_t ContentFile::get_disk_offset() const { return source_->disk_offset; }

std::string_view ContentFile::read_block(std::uint64_t offset) {
  if (offset < block_offset_ || offset >= block_offset_ + block_.size()) {
    block_ = {};
    const BlockSource::Block block = source_->load_block(offset);
    block_ = block.bytes;
    block_offset_ = block.offset;
  }
  return block_.substr(offset - block_offset_);
}

}  // namespace scribed
