#include "stores/file/time_index.h"

#include <algorithm>
#include <limits>

#include "stores/file/compression.h"
#include "util/hash.h"

namespace scribed {
namespace {

constexpr std::string_view index_suffix = ".time-index";
// A record is a 64-bit word with the offset below a checksum, and then the second.
constexpr unsigned offset_bit_count = 48;
constexpr std::uint64_t offset_mask = (std::uint64_t{1} << offset_bit_count) - 1;

std::string replace_last(std::string text, char from, char to) {
  if (const std::size_t index = text.rfind(from); index != std::string::npos) text[index] = to;
  return text;
}

/// The top bit is set, so that zeros from a crash are no valid record.
std::uint64_t encode_offset(const TimeMark& mark) {
  return mark.offset | (mix(mark.offset, mark.second) & ~offset_mask) | std::uint64_t{1} << 63U;
}

}  // namespace

std::uint32_t to_index_second(Timestamp time) {
  return static_cast<std::uint32_t>(
      std::clamp<Timestamp>(time / 1'000'000'000, 0, std::numeric_limits<std::uint32_t>::max()));
}

std::string get_time_index_path(std::string_view path) {
  for (const std::string_view suffix : compressed_suffixes) {
    if (path.ends_with(suffix)) path.remove_suffix(suffix.size());
  }
  const std::size_t name_start = path.rfind('/') + 1;
  // With a dot before the number, so that no pattern for Scribe's names, such as *_0*, matches it.
  return fmt::format("{}.{}{}", path.substr(0, name_start),
                     replace_last(std::string(path.substr(name_start)), '_', '.'), index_suffix);
}

void decode_time_marks(std::string_view bytes, std::vector<TimeMark>& marks) {
  for (ByteReader in(bytes); !in.empty();) {
    const auto word = in.word<std::uint64_t>();
    const TimeMark mark{word & offset_mask, in.word<std::uint32_t>()};
    if (word != encode_offset(mark)) continue;
    while (!marks.empty() && marks.back().offset >= mark.offset) marks.pop_back();
    marks.push_back(mark);
  }
}

void remove_time_index(FileSystem& files, std::string_view path) try {
  files.remove(get_time_index_path(path));
} catch (const Error&) {  // ignored: the data is unaffected
}

void remove_orphaned_time_indexes(FileSystem& files, const std::string& directory,
                                  const std::string& base) try {
  for (const std::string& name : files.list_with_prefix(directory, "." + base)) {
    if (!name.ends_with(index_suffix)) continue;
    const std::string path =
        join_path(directory, replace_last(name.substr(1, name.size() - 1 - index_suffix.size()), '.', '_'));
    // In this order, since compression creates its output before it removes its input.
    const auto exists = [&](std::string_view suffix) {
      return files.info(path + std::string(suffix)).has_value();
    };
    if (!exists("") && std::ranges::none_of(compressed_suffixes, exists))
      files.remove(join_path(directory, name));
  }
} catch (const Error&) {  // ignored: a later rotation tries again
}

void TimeIndexWriter::add_marks(std::span<const TimeMark> marks) {
  if (!marks.empty() && marks.front().second == last_second_) marks = marks.subspan(1);
  if (marks.empty()) return;
  const bool is_first_append = !std::exchange(last_second_, marks.back().second);
  try {
    const auto file = files_.open(get_time_index_path(data_path_), OpenMode::append);
    const std::uint64_t size = file->info().size;
    ByteWriter out;
    // A crash may have left part of a record.
    if (is_first_append)
      out.raw(std::string((time_mark_size - size % time_mark_size) % time_mark_size, '\0'));
    for (const TimeMark& mark : marks) out.word(encode_offset(mark)).word(mark.second);
    file->write(size, out.take());
  } catch (const Error&) {
    remove_time_index(files_, data_path_);
  }
}

}  // namespace scribed
