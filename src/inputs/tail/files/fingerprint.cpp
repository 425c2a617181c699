#include "inputs/tail/files/fingerprint.h"

#include <algorithm>
#include <array>

#include "util/hash.h"

namespace scribed::tail {
namespace {

std::uint64_t hash_anchor(ContentReader& content, std::uint64_t end) {
  std::array<char, Fingerprint::max_anchor_size> buffer;
  const std::size_t size = std::min<std::uint64_t>(end, buffer.size());
  return hash(content.read(end - size, std::span(buffer).first(size)));
}

}  // namespace

Fingerprint Fingerprint::compute(ContentReader& content, std::uint64_t size) {
  if (size == 0) return {};
  Fingerprint fingerprint{.size = size};
  fingerprint.set_head(content.read(0, std::min<std::uint64_t>(size, max_head_size)));
  fingerprint.anchor_hash = hash_anchor(content, size);
  return fingerprint;
}

Fingerprint Fingerprint::compute_preview(ContentReader& content, std::uint64_t offset) {
  const std::uint64_t start = content.skip_nuls(offset);
  const std::string bytes = content.read(start, 4 * max_anchor_size);
  // NULs may still be overwritten. Fewer than four in a row are part of UTF-16 or UTF-32 text.
  const std::string_view data = std::string_view(bytes).substr(0, bytes.find(std::string(4, '\0')));
  return data.empty() ? Fingerprint() : compute(content, start + data.size());
}

Fingerprint Fingerprint::extend_to(std::uint64_t end, std::string_view bytes) const {
  Fingerprint fingerprint = *this;
  fingerprint.size = end;
  fingerprint.anchor_hash = hash(bytes.substr(bytes.size() - std::min(bytes.size(), max_anchor_size)));
  if (bytes.size() == end) fingerprint.set_head(bytes.substr(0, max_head_size));
  return fingerprint;
}

bool Fingerprint::matches(ContentReader& content) const {
  return size == 0 || (matches_head(content) && hash_anchor(content, size) == anchor_hash);
}

bool Fingerprint::matches_head(ContentReader& content) const {
  return head_size == 0 || hash(content.read(0, head_size)) == head_hash;
}

bool Fingerprint::is_blank() const {
  static constexpr std::array<char, max_anchor_size> nuls{};
  return size == 0 || anchor_hash == hash({nuls.data(), std::min<std::uint64_t>(size, nuls.size())});
}

void Fingerprint::set_head(std::string_view first_bytes) {
  // Empty lines and the NULs of a hole identify nothing, so the head extends past them.
  const std::size_t text_offset = first_bytes.find_first_not_of(std::string_view("\r\n\0", 3));
  const std::string_view head = first_bytes.substr(0, first_bytes.find('\n', text_offset));
  head_size = head.size();
  head_hash = hash(head);
}

}  // namespace scribed::tail
