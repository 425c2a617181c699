#pragma once

// Invariants:
// - split() consumes only finished messages. The caller offers the rest again, with more bytes after it.
// - The messages depend only on the bytes, never on how they were divided between calls.
// - Of twice `max_bytes` and a few bytes more, something is always consumed, unless all are NULs.

#include <memory>
#include <memory_resource>
#include <optional>
#include <vector>

#include "api/message.h"
#include "filters/pattern.h"
#include "inputs/tail/lines/encoding.h"

namespace scribed::tail {

/// Lines that match, or with `negate` those that do not, are joined to a neighbour.
struct Multiline {
  enum class Match { after, before };

  Pattern pattern;
  bool negate = false;
  Match match = Match::after;
  std::size_t max_lines = 500;
};

struct LineRules {
  static constexpr std::size_t min_max_bytes = 8;

  std::string encoding{};
  LineTerminator terminator = LineTerminator::automatic;
  std::size_t max_bytes = 10'000'000;
  std::optional<Multiline> multiline{};
  TextSelector selector{};
};

/// What the bytes after an offset owe to those before it. Cursors store these numbers.
enum class Carry : std::uint8_t {
  nothing,
  kept,      // they continue a split message that the filters kept
  dropped,   // or dropped
  line_end,  // the last line was sent before its terminator was written
};

/// What has waited long enough for its end.
enum class Flush { nothing, group, everything };

/// Makes messages of a file's bytes. It remembers nothing between calls, so one serves any number of files.
class LineSplitter {
 public:
  struct Result {
    std::size_t consumed = 0;
    Carry carry = Carry::nothing;
    std::size_t splits = 0;
    bool is_full = false;  // it stopped at `max_entry_count`
  };

  static constexpr std::size_t max_entry_count = 32'768;

  explicit LineSplitter(LineRules rules)
      : rules_(std::move(rules)), encoding_(rules_.encoding, rules_.terminator) {}

  Result split(std::string_view bytes, Carry carry, Flush flush, std::string_view category);

  /// Those of the last call. They borrow its arguments.
  std::span<Entry> entries() { return entries_; }
  const Encoding& encoding() const { return encoding_; }

 private:
  enum class Ending { terminator, split, missing };
  struct Line {
    std::string_view bytes;  // without the line end
    std::size_t size;        // with it
    Ending ending;
  };

  std::optional<Line> first_line(std::string_view bytes, Flush flush);
  std::string_view text_of(std::string_view bytes);
  void add_to_group(const Line& line, std::string_view text, std::size_t start);
  void close_group(std::size_t end, Ending ending);
  void emit(std::string_view text, std::size_t end, Ending ending);
  char* allocate(std::size_t size) { return static_cast<char*>(texts_.allocate(size + 1, 1)); }

  LineRules rules_;
  Encoding encoding_;

  // Of the current call.
  Result result_;
  std::string_view category_;
  std::vector<std::string_view> group_;
  std::vector<Entry> entries_;
  std::pmr::monotonic_buffer_resource texts_;  // those that are not in the file as they are sent
};

}  // namespace scribed::tail
