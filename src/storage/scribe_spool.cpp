#include "storage/scribe_spool.h"

#include <algorithm>

#include "util/bytes.h"

namespace scribed {
namespace {

constexpr std::size_t length_size = 4;

// Any four bytes of text make a larger length than this.
constexpr std::uint32_t max_frame_length = 128 * 1024 * 1024;

constexpr std::size_t frames_that_convince = 4;
constexpr std::size_t max_meta_size = 8192;

/// Frames in a window of the file. It asks for a larger window when a frame does not fit.
struct FrameReader {
  std::string_view rest;
  std::size_t missing = 0;  // bytes that the last attempt lacked; 0 if no amount would help

  std::optional<std::string_view> next() {
    const std::uint32_t length = rest.size() < length_size ? 0 : ByteReader(rest).word<std::uint32_t>();
    if (length > max_frame_length) return std::nullopt;
    if (rest.size() < length_size + length) {
      missing = length_size + length - rest.size();
      return std::nullopt;
    }
    const std::string_view frame = rest.substr(length_size, length);
    rest.remove_prefix(length_size + length);
    return frame;
  }
};

/// Returns how many more bytes the next message needs.
std::size_t parse(std::string_view window, const ScribeSpoolLayout& layout, std::uint64_t& offset,
                  std::vector<Message>& messages) {
  FrameReader frames{window};
  for (const std::uint64_t start = offset;; offset = start + window.size() - frames.rest.size()) {
    std::string_view category = layout.category;
    if (layout.with_categories) {
      const auto line = frames.next();
      if (!line || !line->ends_with('\n')) break;
      category = line->substr(0, line->size() - 1);
    }
    const auto text = frames.next();
    if (!text) break;
    messages.push_back({category, *text, offset});
  }
  return frames.missing;
}

/// Reads at least one message if there is one. Returns whether the last frame was merely cut short.
bool read_window(const SpoolFile& spool, File& file, std::uint64_t& offset, std::size_t size,
                 SpoolBatch& batch) {
  const ScribeSpoolLayout& layout = *spool.scribe;
  const std::string_view category = batch.storage.emplace_back(layout.category);
  std::string& window = batch.storage.emplace_back();
  for (;;) {
    window.resize(std::min<std::uint64_t>(size, spool.size - offset));
    window.resize(file.read(offset, window));
    const std::size_t missing = parse(window, layout, offset, batch.messages);
    if (!batch.messages.empty() || missing == 0 || window.size() < size ||
        offset + size + missing > spool.size) {
      if (!layout.with_categories)
        std::ranges::for_each(batch.messages, [&](Message& m) { m.category = category; });
      return missing > 0;
    }
    size += missing;
  }
}

/// With `write_meta`, Scribe ends a rotated spool file with a marker and a path, in no frame.
bool ends_with_meta_at(File& file, std::uint64_t offset) {
  std::string rest(max_meta_size + 1, '\0');
  rest.resize(file.read(offset, rest));
  return rest.starts_with("scribe_meta<new_logfile>: ") && rest.size() <= max_meta_size &&
         !rest.contains('\0');
}

}  // namespace

std::optional<SpoolFile> inspect_scribe_spool(File& file, const std::string& path,
                                              const ScribeSpoolLayout& layout) {
  const FileInfo info = file.info();
  SpoolFile spool{path, info.size, 0, layout};
  SpoolBatch start;
  std::uint64_t offset = 0;
  const bool fits = read_window(spool, file, offset, 64 * 1024, start) || ends_with_meta_at(file, offset);
  const auto filled = std::ranges::count_if(start.messages, [](const Message& m) { return !m.text.empty(); });
  if (filled == 0 || (!fits && static_cast<std::size_t>(filled) < frames_that_convince)) return std::nullopt;
  spool.id = hash(start.storage.back(), mix(mix(hash(path, info.id.inode), info.size), info.modified));
  return spool;
}

SpoolBatch read_scribe_spool(SpoolFile& spool, File& file, std::uint64_t& offset, std::size_t max_bytes) {
  SpoolBatch batch{spool.id};
  read_window(spool, file, offset, max_bytes, batch);
  if (batch.messages.empty() && offset < spool.size && !ends_with_meta_at(file, offset))
    spool.damage[offset] = spool.size - offset;
  return batch;
}

}  // namespace scribed
