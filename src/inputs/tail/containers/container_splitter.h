#pragma once

// The lines of stdout and stderr interleave in one file, so a message of one stream can be open while later
// ones of the other are finished. The caller stores those open lines in the cursor's prefix, and offers them
// again before the unconsumed bytes. Reading them again restores the state and sends nothing, so no state is
// kept between calls.

#include <array>
#include <string>
#include <vector>

#include "api/metadata_factory.h"
#include "inputs/tail/containers/envelope.h"
#include "inputs/tail/lines/line_splitter.h"

namespace scribed::tail {

/// Makes messages of a container's log: it removes the envelopes, and then joins partial lines and multiline
/// groups for each stream. A line with a malformed envelope is a message as it is.
class ContainerSplitter {
 public:
  /// A group also ends when its stream has been silent for `multiline_timeout` by the times of later lines.
  ContainerSplitter(LogFormat format, LineRules rules, Duration multiline_timeout)
      : parser_(format), rules_(std::move(rules)), multiline_timeout_(multiline_timeout) {}

  LineSplitter::Result split(std::string_view bytes, Flush flush, std::string_view category);

  // Of the last call.
  /// The consumed lines that belong to messages which are still open.
  std::string get_open_lines() const;
  std::size_t get_malformed_count() const { return malformed_count_; }
  /// They borrow the arguments of split(), and have no metadata before stamp_entries().
  std::span<Entry> get_entries() { return entries_; }
  /// `receive_time` is for malformed lines.
  void stamp_entries(const MetadataFactory& factory, std::string_view path, Timestamp receive_time);

 private:
  /// Texts that will be joined.
  struct OpenMessage {
    std::vector<std::string_view> texts;
    /// The file's lines that they came from, with terminators.
    std::vector<std::string_view> lines;
    std::size_t text_size = 0;
    std::size_t file_size = 0;
    Timestamp first_time = 0;
    Timestamp last_time = 0;

    void append(std::string_view text, std::span<const std::string_view> source_lines, Timestamp time);
    void clear();
  };

  struct StreamState {
    OutputStream stream;
    OpenMessage partial{};
    OpenMessage group{};
  };

  void add_line(std::string_view line);
  void add_envelope(const Envelope& envelope, std::string_view line);
  void close_partial(StreamState& state);
  void add_container_line(StreamState& state, std::string_view text, std::span<const std::string_view> lines,
                          Timestamp time);
  void close_group(StreamState& state);
  bool is_over_limit(const OpenMessage& message, std::size_t added_size) const;
  std::string_view join_texts(const OpenMessage& message, std::string_view separator);
  void add_message(std::string_view text, Timestamp time, OutputStream stream, std::string_view last_line);
  void consume_through(std::string_view line);

  EnvelopeParser parser_;
  LineRules rules_;
  Duration multiline_timeout_;
  Encoding encoding_{"", LineTerminator::automatic};

  // Of the current call.
  std::string_view bytes_;
  std::string_view category_;
  LineSplitter::Result result_;
  std::array<StreamState, 2> states_{{{OutputStream::standard_output}, {OutputStream::standard_error}}};
  std::vector<Entry> entries_;
  std::vector<OutputStream> entry_streams_;
  std::size_t malformed_count_ = 0;
  Arena arena_;
};

}  // namespace scribed::tail
