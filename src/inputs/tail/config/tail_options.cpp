#include "inputs/tail/config/tail_options.h"

#include "util/error.h"
#include "util/text.h"

namespace scribed::tail {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t max_max_bytes = 256'000'000;

std::optional<Multiline> read_multiline(Options& options) {
  const std::optional<Pattern> pattern =
      compile(options, "multiline_pattern",
              options.quoted("multiline_pattern", "A line in which this occurs is joined to its neighbour."));
  const bool negate = options.flag("multiline_negate", false, "Join the lines in which it does not occur.");
  const auto match = options.choice<Multiline::Match>(
      "multiline_match", {"after", "before"}, "Whether such a line goes after the last, or before the next.");
  const std::size_t max_lines = options.number("multiline_max_lines", 500, 1, 1'000'000,
                                               "A longer group is split, and counted as `lines split`.");
  if (pattern) return Multiline{*pattern, negate, match, max_lines};
  for (const char* key :
       {"multiline_negate", "multiline_match", "multiline_max_lines", "multiline_timeout"}) {
    if (options.has(key) && !options.has("multiline_pattern"))
      options.warning(key, fmt::format("{} has no effect without multiline_pattern", key));
  }
  return std::nullopt;
}

LineTerminator read_line_terminator(Options& options) {
  return options.choice<LineTerminator>(
      "line_terminator",
      {"auto", "line_feed", "vertical_tab", "form_feed", "carriage_return", "carriage_return_line_feed",
       "next_line", "line_separator", "paragraph_separator", "null_terminator"},
      "What ends a line. `auto` is LF or CRLF.");
}

std::string read_encoding(Options& options, LineTerminator terminator) {
  std::string name = lower_case(options.text(
      "encoding", "plain",
      "A name from `iconv -l`, such as `latin1` or `utf-16le`; messages are then UTF-8. With `plain` or "
      "`utf-8`, bytes pass as they are."));
  if (name == "plain" || name == "utf-8" || name == "utf8") return "";
  try {
    const Encoding usable(name, terminator);
  } catch (const Error& error) {
    options.error("encoding", fmt::format("encoding={} cannot be used: {}", name, error.what()));
  }
  return name;
}

Duration read_period(Options& options, std::string_view key, std::string_view fallback,
                     std::string_view help) {
  const Duration period = options.duration(key, fallback, help);
  if (period < 10ms || period > 24h * 365)
    options.error(key, fmt::format("{} must be between 10ms and 365d", key));
  return period;
}

}  // namespace

TailOptions read_tail_options(Options& options) {
  TailOptions tail;
  tail.source = read_sources(options, tail.siblings);
  if (const auto pattern = compile(options, "include_lines", tail.source.include_lines))
    tail.lines.selector.include = {*pattern};
  if (const auto pattern = compile(options, "exclude_lines", tail.source.exclude_lines))
    tail.lines.selector.exclude = {*pattern};
  tail.lines.multiline = read_multiline(options);
  tail.multiline_timeout = read_period(options, "multiline_timeout", "5",
                                       "An open group is sent once its file has been quiet for this long.");
  tail.lines.terminator = read_line_terminator(options);
  tail.lines.encoding = read_encoding(options, tail.lines.terminator);
  if (tail.source.format != LogFormat::plain &&
      (!tail.lines.encoding.empty() || tail.lines.terminator != LineTerminator::automatic))
    options.error("format", "format=cri and format=docker allow no other encoding or line_terminator");
  tail.lines.max_bytes =
      options.size("max_bytes", "10MB", "A longer message is split, and counted as `lines split`.");
  if (tail.lines.max_bytes < LineRules::min_max_bytes || tail.lines.max_bytes > max_max_bytes) {
    options.error("max_bytes", fmt::format("max_bytes must be between {} and {}", LineRules::min_max_bytes,
                                           human_bytes(max_max_bytes)));
  }
  tail.ignore_older = options.duration(
      "ignore_older", "0", "A new file that is unchanged for this long is read from its end. 0 is no limit.");
  tail.tail_files = options.flag("tail_files", false,
                                 "Read the files that exist when the input first starts from their end.");
  tail.read_archives = options.flag("read_archives", false,
                                    "Read the gzip and zstd files that `paths` matches. The archives of a "
                                    "followed log are read in any case.");
  for (const std::string& directory : options.words("rotation_directories",
                                                    "More directories to search for rotated files: those on "
                                                    "another file system, or far from the log."))
    tail.rotation_directories.push_back(real_path(directory));
  tail.close_inactive = read_period(options, "close_inactive", "5m",
                                    "A file is closed, and its half-written line sent, after this long "
                                    "without a change. It is opened again when it grows.");
  tail.scan_frequency = read_period(options, "scan_frequency", "10",
                                    "How often all files are looked at, for changes that inotify misses.");
  return tail;
}

}  // namespace scribed::tail
