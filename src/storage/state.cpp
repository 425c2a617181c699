#include "storage/state.h"

#include "storage/record_file.h"
#include "util/bytes.h"

namespace scribed {
namespace {

constexpr std::size_t snapshot_record_size = 1'000'000;

}  // namespace

void apply_change(StateTable& table, std::string_view key, std::optional<std::string_view> value) {
  const auto at = table.lower_bound(key);
  const bool found = at != table.end() && at->first == key;
  if (found && value) {
    at->second = *value;
  } else if (found) {
    table.erase(at);
  } else if (value) {
    table.emplace_hint(at, key, *value);
  }
}

StateTable entries_under(const StateTable& table, std::string_view prefix) {
  StateTable entries;
  for (auto at = table.lower_bound(prefix); at != table.end() && at->first.starts_with(prefix); ++at) {
    entries.emplace_hint(entries.end(), at->first.substr(prefix.size()), at->second);
  }
  return entries;
}

std::vector<std::string> encode_table(const StateTable& table) {
  std::vector<std::string> records;
  ByteWriter out;
  for (const auto& [key, value] : table) {
    if (out.string(key).string(value).size() >= snapshot_record_size) records.push_back(out.take());
  }
  if (out.size() > 0) records.push_back(out.take());
  records.emplace_back();  // marks the end
  return records;
}

void write_snapshot(FileSystem& files, const std::string& directory, const SnapshotMark& mark,
                    const std::vector<std::string>& encoded_table) {
  const std::string temporary_path = join_path(directory, "state.new");
  files.remove(temporary_path);
  RecordWriter writer(
      files.open(temporary_path, OpenMode::create),
      {FileKind::snapshot, mix(mark.end, 0), {mark.first_segment, mark.first_number, mark.end}});
  writer.append(std::vector<std::string_view>(std::from_range, encoded_table));
  writer.file()->sync();
  files.rename(temporary_path, join_path(directory, "state"));
  files.sync_directory(directory);
}

std::optional<SnapshotMark> read_snapshot(FileSystem& files, const std::string& directory,
                                          StateTable& table) {
  const std::string path = join_path(directory, "state");
  if (!files.info(path)) return std::nullopt;
  const auto file = files.open(path, OpenMode::read);
  if (const auto header = read_file_header(*file, FileKind::snapshot, path)) {
    Damage damage;
    RecordReader reader(*file, header->salt, 0, file->info().size, damage);
    for (std::string payload; reader.next(payload);) {
      if (payload.empty()) return SnapshotMark{header->fields[0], header->fields[1], header->fields[2]};
      for (ByteReader in(payload); !in.empty();) {
        const std::string_view key = in.string();
        apply_change(table, key, in.string());
      }
    }
  }
  throw Error("{} is damaged; to start afresh, move {} away", path, directory);
}

}  // namespace scribed
