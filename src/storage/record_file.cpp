#include "storage/record_file.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

#include "util/bytes.h"
#include "util/hash.h"

namespace scribed {
namespace {

constexpr std::string_view magic = "scribed";
constexpr std::size_t search_window = 256 * 1024;

std::uint64_t checksum(std::uint64_t salt, std::uint64_t synced, std::string_view payload) {
  return hash(payload, mix(salt, synced));
}

/// Starts every record, so that a reader can find the next one after damage. Never zero, like padding.
std::uint32_t marker(std::uint64_t salt) { return static_cast<std::uint32_t>(salt) | 1U; }

constexpr std::size_t version_offset = magic.size() + sizeof(FileKind);
constexpr std::size_t header_checksum_offset = file_header_size - sizeof(std::uint64_t);

bool has_valid_checksum(std::string_view header) {
  return hash(header.substr(0, header_checksum_offset)) ==
         ByteReader(header.substr(header_checksum_offset)).word<std::uint64_t>();
}

/// Changes one byte of `header` if that makes its checksum valid.
void correct_single_byte_error(std::string& header) {
  for (std::size_t index = 0; index < header.size(); ++index) {
    const char original = header[index];
    // More than one changed bit in the version is taken for another version, whose layout may differ.
    const bool is_version = index >= version_offset && index < version_offset + sizeof format_version;
    for (unsigned mask = 1; mask < 256; mask = is_version ? mask * 2 : mask + 1) {
      header[index] = static_cast<char>(original ^ mask);
      if (has_valid_checksum(header)) return;
    }
    header[index] = original;
  }
}

/// Whether an empty record at `offset` states that all bytes before it are durable.
bool has_sync_marker(File& file, std::uint64_t salt, std::uint64_t offset) {
  Damage damage;
  RecordReader reader(file, salt, offset, offset + record_header_size, damage);
  std::string payload;
  return reader.next(payload) && reader.known_synced() == offset;
}

RecordReader read_to_end(File& file, std::uint64_t salt, std::uint64_t size, Damage& damage) {
  RecordReader reader(file, salt, 0, size, damage);
  for (std::string payload; reader.next(payload);) {
  }
  return reader;
}

}  // namespace

std::string encode_file_header(const FileHeader& header) {
  ByteWriter out;
  out.raw(magic).word(header.kind).word(header.version).word(header.salt).word(header.fields);
  const std::string body = out.take();
  return out.raw(body).word(hash(body)).take();
}

std::optional<FileHeader> read_file_header(File& file, FileKind kind, std::string_view path) {
  std::string bytes(file_header_size, '\0');
  if (file.read(0, bytes) != bytes.size()) return std::nullopt;
  if (!has_valid_checksum(bytes)) correct_single_byte_error(bytes);
  ByteReader in(bytes);
  if (in.raw(magic.size()) != magic || in.word<FileKind>() != kind) return std::nullopt;
  const auto version = in.word<std::uint32_t>();
  if (version > format_version) {
    throw Error(
        "{} has format version {}, and this scribed reads only versions up to {}; it is left untouched", path,
        version, format_version);
  }
  if (version == 0) return std::nullopt;  // only the first bytes of the header reached the disk
  const FileHeader header{kind, in.word<std::uint64_t>(), in.word<decltype(FileHeader::fields)>(), version};
  if (encode_file_header(header) != bytes) return std::nullopt;
  return header;
}

std::uint64_t find_synced_size(File& file, std::uint64_t salt) {
  const std::uint64_t size = file.info().size;
  if (size >= file_header_size + record_header_size && has_sync_marker(file, salt, size - record_header_size))
    return size - record_header_size;
  Damage damage;
  return read_to_end(file, salt, size, damage).known_synced();
}

std::uint64_t find_readable_size(File& file, std::uint64_t salt, std::uint64_t size) {
  if (has_sync_marker(file, salt, size)) return size;
  Damage damage;
  return std::min(size, read_to_end(file, salt, file.info().size, damage).offset());
}

std::uint64_t estimate_synced_size(File& file, const std::function<bool(std::string_view)>& is_current) {
  constexpr std::size_t probe_size = record_header_size + sizeof(std::uint64_t);
  const std::uint64_t size = file.info().size;
  std::optional<std::uint32_t> first_marker;
  std::uint64_t end = 0;
  std::string window;
  for (std::uint64_t start = file_header_size; start < size; start += search_window) {
    window.resize(search_window + probe_size - 1);
    window.resize(file.read(start, window));
    for (std::size_t index = 0; index < search_window && index + record_header_size <= window.size();
         ++index) {
      ByteReader in(std::string_view(window).substr(index, probe_size));
      const std::uint64_t offset = start + index;
      const auto found_marker = in.word<std::uint32_t>();
      const std::uint64_t record_end = offset + record_header_size + in.word<std::uint32_t>();
      const auto synced = in.word<std::uint64_t>();
      // A checksum has many bits set, unlike the zeros that follow the records of a preallocated file.
      if (synced < file_header_size || synced > offset || record_end > size || found_marker % 2 == 0 ||
          found_marker != first_marker.value_or(found_marker) ||
          std::popcount(in.word<std::uint64_t>()) < 8) {
        continue;
      }
      if (!first_marker && !is_current(in.rest())) return 0;
      first_marker = found_marker;
      end = record_end;
    }
  }
  return end;
}

RecordWriter::RecordWriter(std::shared_ptr<File> file, const FileHeader& header)
    : file_(std::move(file)), salt_(header.salt) {
  file_->write(0, encode_file_header(header));
}

void RecordWriter::append(std::span<const std::string_view> payloads) {
  std::string headers(payloads.size() * record_header_size, '\0');
  std::vector<std::string_view> pieces;
  pieces.reserve(payloads.size() * 2);
  std::uint64_t size = size_;
  char* out = headers.data();
  for (const std::string_view payload : payloads) {
    if (payload.size() > std::numeric_limits<std::uint32_t>::max())
      throw Error("a record cannot exceed 4 GiB");
    pieces.emplace_back(out, record_header_size);
    pieces.push_back(payload);
    out = put_word(out, marker(salt_));
    out = put_word(out, static_cast<std::uint32_t>(payload.size()));
    out = put_word(out, synced_);
    out = put_word(out, checksum(salt_, synced_, payload));
    size += record_header_size + payload.size();
  }
  file_->write(size_, pieces);
  size_ = size;
}

RecordReader::RecordReader(File& file, std::uint64_t salt, std::uint64_t offset, std::uint64_t end,
                           Damage& damage)
    : file_(file),
      salt_(salt),
      offset_(std::max<std::uint64_t>(offset, file_header_size)),
      end_(end),
      damage_(damage) {}

bool RecordReader::next(std::string& payload) {
  std::optional<std::uint64_t> synced;
  while (!(synced = read_at(offset_, payload))) {
    if (!skip_damage(payload)) return false;
  }
  known_synced_ = std::max(known_synced_, *synced);
  offset_ += record_header_size + payload.size();
  return true;
}

std::optional<std::uint64_t> RecordReader::read_at(std::uint64_t offset, std::string& payload) {
  std::array<char, record_header_size> bytes{};
  if (offset + bytes.size() > end_ || file_.read(offset, bytes) != bytes.size()) return std::nullopt;
  offset += bytes.size();
  ByteReader in({bytes.data(), bytes.size()});
  if (in.word<std::uint32_t>() != marker(salt_)) return std::nullopt;
  const auto length = in.word<std::uint32_t>();
  const auto synced = in.word<std::uint64_t>();
  if (length > end_ - offset) return std::nullopt;
  payload.resize(length);
  if (file_.read(offset, payload) != length) return std::nullopt;
  if (in.word<std::uint64_t>() != checksum(salt_, synced, payload)) return std::nullopt;
  return synced;
}

std::optional<std::uint64_t> RecordReader::find_record(std::uint64_t from, std::string& payload) {
  const std::string expected = ByteWriter().word(marker(salt_)).take();
  std::string window;
  for (; from < end_; from += search_window) {
    window.resize(std::min<std::uint64_t>(search_window + expected.size() - 1, end_ - from));
    window.resize(file_.read(from, window));
    for (std::size_t at = window.find(expected); at != std::string::npos;
         at = window.find(expected, at + 1)) {
      if (read_at(from + at, payload)) return from + at;
    }
  }
  return std::nullopt;
}

bool RecordReader::skip_damage(std::string& scratch) {
  const std::optional<std::uint64_t> resume = find_record(offset_ + 1, scratch);
  for (auto at = resume; at && known_synced_ <= offset_;) {
    if (const auto synced = read_at(*at, scratch)) {
      known_synced_ = std::max(known_synced_, *synced);
      *at += record_header_size + scratch.size();
    } else {
      at = find_record(*at + 1, scratch);
    }
  }
  if (!resume || known_synced_ <= offset_) return false;
  damage_[offset_] = *resume - offset_;
  offset_ = *resume;
  return true;
}

}  // namespace scribed
