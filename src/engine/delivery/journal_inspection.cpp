#include "engine/delivery/journal_inspection.h"

#include "engine/delivery/queue_definition.h"
#include "storage/segments.h"

namespace scribed {

bool has_undelivered_messages(FileSystem& files, const std::string& directory) {
  StateTable state;
  const std::optional<SnapshotMark> mark = read_snapshot(files, directory, state);
  if (!mark) return false;
  std::map<QueueId, SequenceNumber> queue_ends;
  for (const Segment& segment : list_live_segments(files, directory, mark->first_segment)) {
    read_segment(files, segment, [&](std::string_view record) {
      const bool is_after_snapshot = first_number_of(record) >= mark->end;
      decode_record(
          record, [&](QueueId id, const Run& run) { queue_ends[id] = run.end(); },
          [&](auto key, auto value) {
            if (is_after_snapshot) apply_change(state, key, value);
          });
    });
  }
  return std::ranges::any_of(load_queue_definitions(state), [&](const auto& entry) {
    const auto& [id, definition] = entry;
    return queue_ends[id] > load_durable_number(state, id, definition);
  });
}

}  // namespace scribed
