#pragma once

#include <map>
#include <string>

#include "api/message.h"
#include "reader/time_range.h"
#include "util/descriptor.h"

namespace scribed {

/// What an interrupted replay has sent, in a file in the user's state directory. Methods throw Error.
class ReplayCheckpoint {
 public:
  /// Opens and locks the checkpoint of the command that `identity` describes, or creates one with `range`.
  ReplayCheckpoint(const std::string& identity, const TimeRange& range);

  bool is_resumed() const { return is_resumed_; }
  /// That of the first run, since a relative time has moved on.
  const TimeRange& get_range() const { return header_.range; }

  /// The same in each run of this replay, and different in the next replay of the same files.
  StreamId make_stream_id(std::string_view source) const { return hash(source, header_.salt); }

  /// 0 if nothing of `stream` was acknowledged in an earlier run.
  SequenceNumber get_acknowledged_number(StreamId stream) const;
  void add_acknowledgement(StreamId stream, SequenceNumber number);

  /// Ends the replay.
  void remove_file();

 private:
  struct Header {
    std::uint64_t magic = 0;
    std::uint64_t salt = 0;
    TimeRange range;
  };
  struct Acknowledgement {
    StreamId stream = 0;
    SequenceNumber number = 0;
  };

  std::string path_;
  Descriptor file_;
  Header header_;
  bool is_resumed_ = false;
  std::map<StreamId, SequenceNumber> acknowledged_numbers_;
  /// Consecutive acknowledgements of one stream share a slot of the file.
  StreamId slot_stream_ = 0;
  std::uint64_t end_offset_ = sizeof(Header);
};

}  // namespace scribed
