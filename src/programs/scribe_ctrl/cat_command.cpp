#include "programs/scribe_ctrl/cat_command.h"

#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <ranges>

#include "api/output_pattern.h"
#include "fs/posix_file_system.h"
#include "protocols/format/message_format.h"
#include "util/descriptor.h"

namespace scribed {
namespace {

constexpr int follow_poll_interval_ms = 100;
constexpr int polls_per_series_search = 10;

class MessagePrinter {
 public:
  explicit MessagePrinter(Format format) : format_(format) {}

  bool prints_bytes_unchanged() const { return format_ == Format::text && !is_terminal_; }

  void print_message(const Message& message) {
    if (format_ == Format::json) return write_line(json_encoder_.encode(message));
    std::string_view text = message.text;
    if (!message.metadata.is_record() && text.ends_with('\n')) text.remove_suffix(1);
    if (!is_terminal_) return write_line(text);
    // Senders' bytes must not steer the terminal.
    std::string escaped;
    for (std::size_t end = 0; (end = text.find_first_of("\t\n")) != std::string_view::npos;) {
      escaped += printable(text.substr(0, end)) + text[end];
      text.remove_prefix(end + 1);
    }
    write_line(escaped + printable(text));
  }

  static void write_bytes(std::string_view bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size())
      throw_system_error("write", "standard output");
  }

  static void flush_output() {
    if (std::fflush(stdout) != 0) throw_system_error("write", "standard output");
  }

 private:
  static void write_line(std::string_view line) {
    write_bytes(line);
    write_bytes("\n");
  }

  Format format_;
  bool is_terminal_ = ::isatty(STDOUT_FILENO) != 0;
  MessageEncoder json_encoder_{MessageFormat(FormatType::json)};
};

/// Returns false if standard output is a pipe whose reader has exited.
bool wait_for_next_poll() {
  pollfd output{.fd = STDOUT_FILENO, .events = 0, .revents = 0};
  return ::poll(&output, 1, follow_poll_interval_ms) <= 0;
}

}  // namespace

int run_cat(const Selection& selection, bool follows, const ServerLocator& server, Format format) {
  const TimeRange range = parse_time_range(selection.since, selection.until, std::time(nullptr));
  const LineMatcher matcher(selection.pattern);
  const std::vector<OutputPattern> patterns = locate_category_files(selection, server);
  PosixFileSystem files;
  ProblemReporter reporter;
  CategoryReader reader(reporter.make_read_context(files, range, follows), patterns,
                        {selection.source, selection.host, selection.pattern.empty() ? nullptr : &matcher});
  if (reader.is_empty()) {
    const Output& output = patterns.front().output;
    reporter.report_notice(fmt::format("no file {}* has messages of this selection",
                                       fill_wildcards(join_path(output.directory, output.base))));
  }

  MessagePrinter printer(format);
  const auto print_segment = [&](CategoryReader::Series& series, const FileSegment& segment) {
    if (series.decoder.is_transparent() && printer.prints_bytes_unchanged())
      return MessagePrinter::write_bytes(segment.bytes);
    reader.decode_segment(series, segment, [&](const Message& message) { printer.print_message(message); });
  };
  for (std::uint64_t poll_count = 1;; ++poll_count) {
    reader.read_merged([&](CategoryReader::Series& series, const FileSegment& segment) {
      print_segment(series, segment);
      // The next match may be gigabytes away.
      if (!selection.pattern.empty()) MessagePrinter::flush_output();
    });
    MessagePrinter::flush_output();
    if (!follows || !wait_for_next_poll()) return reporter.get_exit_status();
    if (poll_count % polls_per_series_search == 0) reader.find_new_series();
  }
}

}  // namespace scribed
