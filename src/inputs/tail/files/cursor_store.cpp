#include "inputs/tail/files/cursor_store.h"

#include <algorithm>
#include <utility>

#include "util/bytes.h"

namespace scribed::tail {
namespace {

constexpr std::string_view key_prefix = "tail/";
// Version 2 appends fields to version 1.
constexpr std::uint64_t format_version = 2;

/// A cursor, and enough about its input to find that input's successor after a change of the config.
struct StoredCursor {
  Cursor cursor;
  std::uint64_t version = 0;
  std::uint64_t purpose = 0;
  std::uint64_t category = 0;
  std::string key{};
  int similarity = 0;  // to the input that loads it
};

std::string make_key(const Source& source, const Identity& id) {
  return fmt::format("{}{}/{:x}.{:x}.{:x}", key_prefix, source.scope, id.inode, id.birth, id.device);
}

void write_time(ByteWriter& out, WallTime time) { out.word<std::int64_t>(time.time_since_epoch().count()); }

WallTime read_time(ByteReader& in) { return WallTime(WallTime::duration(in.word<std::int64_t>())); }

void write_hashes(ByteWriter& out, const Fingerprint& fingerprint) {
  out.varint(fingerprint.head_size).word(fingerprint.head_hash).word(fingerprint.anchor_hash);
}

Fingerprint read_hashes(ByteReader& in, std::uint64_t size) {
  return {size, in.varint(), in.word<std::uint64_t>(), in.word<std::uint64_t>()};
}

std::string encode_cursor(const Cursor& cursor, const Source& source) {
  const auto omit_home = [&](std::string_view path) { return path == cursor.home ? "" : path; };
  ByteWriter out;
  out.varint(format_version).word(source.purpose()).word(hash(source.category));
  out.varint(cursor.id.inode).varint(cursor.id.birth).varint(cursor.id.device);
  out.string(cursor.home).string(omit_home(cursor.name)).string(omit_home(cursor.path));
  write_time(out.varint(cursor.generation), cursor.since);
  write_hashes(out.varint(cursor.position.size).word(cursor.carry), cursor.position);

  write_hashes(out.word(cursor.role).varint(cursor.preview.size), cursor.preview);
  write_time(out.varint(cursor.known_size), cursor.modified);
  write_time(out.string(cursor.prefix), cursor.verified);
  return out.string(cursor.rotated_path).take();
}

StoredCursor decode_cursor(std::string_view bytes) {
  ByteReader in(bytes);
  StoredCursor stored{.version = in.varint()};
  if (stored.version < 1 || stored.version > format_version)
    throw Error("the saved offsets are in format {}, which needs a newer scribed", stored.version);
  stored.purpose = in.word<std::uint64_t>();
  stored.category = in.word<std::uint64_t>();
  Cursor& cursor = stored.cursor;
  cursor.id = {in.varint(), in.varint(), in.varint()};
  cursor.home = in.string();
  for (std::string* path : {&cursor.name, &cursor.path}) {
    *path = in.string();
    if (path->empty()) *path = cursor.home;
  }
  cursor.generation = in.varint();
  cursor.since = read_time(in);
  const std::uint64_t offset = in.varint();
  cursor.carry = in.word<Carry>();
  cursor.position = read_hashes(in, offset);
  if (stored.version == 1) {
    cursor.verified = std::max(cursor.since, cursor.id.get_birth_time());
    return stored;
  }
  cursor.role = in.word<Role>();
  cursor.preview = read_hashes(in, in.varint());
  cursor.known_size = in.varint();
  cursor.modified = read_time(in);
  cursor.prefix = in.string();
  cursor.verified = read_time(in);
  cursor.rotated_path = in.string();
  return stored;
}

/// How likely `source` is to be the successor of the cursor's input; 0 if it does not read that file.
int rate_similarity(const Source& source, const StoredCursor& stored) {
  if (!source.selects(stored.cursor.name)) return 0;
  return source.purpose() == stored.purpose ? 3 : hash(source.category) == stored.category ? 2 : 1;
}

bool is_file_gone(const Cursor& cursor) {
  try {
    const auto status = get_path_status(cursor.path);
    return !status || status->id.inode != cursor.id.inode;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

CursorStore::LoadResult CursorStore::load() {
  const Source& source = options_.source;
  LoadResult result;
  std::set<Identity> loaded_ids;
  const auto add_cursor = [&](const StoredCursor& stored) {
    if (!loaded_ids.insert(stored.cursor.id).second) return false;
    result.cursors.push_back(stored.cursor);
    if (stored.version == 1) result.version1_ids.insert(stored.cursor.id);
    return true;
  };
  std::vector<StoredCursor> unowned;
  for (const auto& [key, value] : inlet_.cursors(key_prefix)) {
    const std::string scope = key.substr(0, key.find('/'));
    if (std::ranges::count(options_.siblings, scope, &Source::scope) > 0) continue;
    const std::string full_key = std::string(key_prefix) + key;
    if (key.ends_with('/') && scope == source.scope) {
      result.is_first_start = false;
      if (ByteReader in(value); !in.empty()) result.last_start_time = read_time(in);
    } else if (key.ends_with('/')) {
      pending_.push_back({full_key, std::nullopt});
    } else if (scope == source.scope) {
      add_cursor(decode_cursor(value));
    } else {
      StoredCursor& stored = unowned.emplace_back(decode_cursor(value));
      stored.key = full_key;
      stored.similarity = rate_similarity(source, stored);
    }
  }

  // Of several for one file, take the most similar; in doubt the lowest offset, which loses nothing.
  std::ranges::sort(unowned, {}, [](const StoredCursor& stored) {
    return std::pair(-stored.similarity, stored.cursor.get_offset());
  });
  for (const StoredCursor& stored : unowned) {
    int sibling_similarity = 0;
    for (const Source& sibling : options_.siblings)
      sibling_similarity = std::max(sibling_similarity, rate_similarity(sibling, stored));
    if (stored.similarity > 0 && stored.similarity >= sibling_similarity && add_cursor(stored)) {
      save(stored.cursor);
    } else if (sibling_similarity > 0 || !is_file_gone(stored.cursor)) {
      continue;  // for a sibling, or for a later config
    }
    pending_.push_back({stored.key, std::nullopt});
  }
  commit();
  return result;
}

void CursorStore::erase(const Identity& id) {
  pending_.push_back({make_key(options_.source, id), std::nullopt});
}

void CursorStore::record_start(WallTime time) {
  ByteWriter out;
  write_time(out, time);
  pending_.push_back({fmt::format("{}{}/", key_prefix, options_.source.scope), out.take()});
}

std::optional<Receipt> CursorStore::commit() {
  if (pending_.empty()) return std::nullopt;
  return inlet_.submit({}, std::exchange(pending_, {}), Duration::zero());
}

StateChange CursorStore::make_change(const Cursor& cursor) const {
  return {make_key(options_.source, cursor.id), encode_cursor(cursor, options_.source)};
}

}  // namespace scribed::tail
