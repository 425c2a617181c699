#pragma once

// The journal's small table of keys and values: cursors, queues and checkpoints.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/message.h"
#include "api/state.h"
#include "fs/file_system.h"

namespace scribed {

void apply_change(StateTable& table, std::string_view key, std::optional<std::string_view> value);

/// The entries whose keys start with `prefix`, without it.
StateTable entries_under(const StateTable& table, std::string_view prefix);

/// Where a snapshot of the table stands in the journal.
struct SnapshotMark {
  std::uint64_t first_segment = 0;  // segments with a lower sequence number are dead
  SequenceNumber first_number = 0;  // messages below it are in no live segment
  SequenceNumber end = 0;           // the table holds the changes of all records below it
};

std::vector<std::string> encode_table(const StateTable& table);

/// Replaces the snapshot in `directory`, atomically and durably.
void write_snapshot(FileSystem& files, const std::string& directory, const SnapshotMark& mark,
                    const std::vector<std::string>& encoded_table);

/// Nothing if there is none; throws if it is damaged.
std::optional<SnapshotMark> read_snapshot(FileSystem& files, const std::string& directory, StateTable& table);

}  // namespace scribed
