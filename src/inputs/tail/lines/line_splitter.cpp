#include "inputs/tail/lines/line_splitter.h"

#include "util/bytes.h"

namespace scribed::tail {

LineSplitter::Result LineSplitter::split(std::string_view bytes, Carry carry, Flush flush,
                                         std::string_view category) {
  result_ = {.carry = carry};
  category_ = category;
  group_.clear();
  entries_.clear();
  texts_.release();

  std::size_t at = 0;
  while (at < bytes.size()) {
    if (entries_.size() >= max_entry_count) {
      result_.is_full = true;
      return result_;
    }
    const std::string_view rest = bytes.substr(at);
    if (rest[0] == '\0') {
      const std::size_t nuls = std::min(rest.find_first_not_of('\0'), rest.size());
      const std::size_t hole = nuls - nuls % encoding_.get_unit_size();
      if (hole > 0) close_group(at, Ending::terminator);
      if (nuls == rest.size()) break;  // space that a writer has set aside, and may yet fill
      if (hole > 0) {
        result_.consumed = at += hole;
        continue;
      }
    }
    const std::optional<Line> line = first_line(rest, flush);
    if (!line) break;
    const std::string_view text = text_of(line->bytes);
    const bool ends_sent_line = result_.carry == Carry::line_end && group_.empty();
    if (text.empty() && (ends_sent_line || line->ending == Ending::missing)) {
      close_group(at, Ending::terminator);
      result_.consumed = at + line->size;
      if (line->ending == Ending::terminator) result_.carry = Carry::nothing;
    } else if (rules_.multiline) {
      add_to_group(*line, text, at);
    } else {
      emit(text, at + line->size, line->ending);
    }
    at += line->size;
  }
  if (flush != Flush::nothing) close_group(at, Ending::terminator);
  return result_;
}

std::optional<LineSplitter::Line> LineSplitter::first_line(std::string_view bytes, Flush flush) {
  const std::size_t unit = encoding_.get_unit_size();
  const std::size_t limit = rules_.max_bytes & ~(unit - 1);
  const std::size_t terminator_size = encoding_.get_terminator().size();
  // A line of exactly `limit` bytes may be followed by CR and the terminator.
  const std::size_t reach = limit + unit + terminator_size;
  Line line{bytes.substr(0, reach), bytes.size(), Ending::missing};
  if (const std::size_t end = encoding_.find_terminator(line.bytes); end != std::string_view::npos) {
    line = {bytes.substr(0, end), end + terminator_size, Ending::terminator};
  } else if (bytes.size() < reach && flush != Flush::everything) {
    return std::nullopt;
  }
  line.bytes = encoding_.strip_carriage_return(line.bytes);
  if (line.bytes.size() <= limit) return line;
  const std::size_t size = std::max(encoding_.find_character_boundary(bytes, limit), unit);
  return Line{bytes.substr(0, size), size, Ending::split};
}

std::string_view LineSplitter::text_of(std::string_view bytes) {
  if (!encoding_.is_plain()) {
    const std::string_view decoded = encoding_.decode(bytes);
    char* const start = allocate(decoded.size());
    bytes = {start, put_bytes(start, decoded)};
  }
  // Files that were joined with cat have a BOM at each seam.
  if (bytes.starts_with(utf8_bom)) bytes.remove_prefix(utf8_bom.size());
  return bytes;
}

void LineSplitter::add_to_group(const Line& line, std::string_view text, std::size_t start) {
  const Multiline& rules = *rules_.multiline;
  const bool is_joined = rules.pattern.occurs_in(text) != rules.negate;
  if (rules.match == Multiline::Match::after && !is_joined) close_group(start, Ending::terminator);
  if (group_.size() >= rules.max_lines || start - result_.consumed + line.bytes.size() > rules_.max_bytes)
    close_group(start, Ending::split);
  group_.push_back(text);
  if (line.ending != Ending::terminator || (rules.match == Multiline::Match::before && !is_joined))
    close_group(start + line.size, line.ending);
}

void LineSplitter::close_group(std::size_t end, Ending ending) {
  if (group_.empty()) return;
  std::size_t size = group_.size() - 1;
  for (const std::string_view line : group_) size += line.size();
  const char* start = group_.front().data();
  const bool is_in_place =
      group_.size() == 1 || (encoding_.is_plain() && encoding_.get_terminator() == "\n" &&
                             start + size == group_.back().data() + group_.back().size());
  if (!is_in_place) {
    char* out = allocate(size);
    start = out;
    for (const std::string_view line : group_) out = put_word(put_bytes(out, line), '\n');
  }
  group_.clear();
  emit({start, size}, end, ending);
}

void LineSplitter::emit(std::string_view text, std::size_t end, Ending ending) {
  // The first part of a split message decides for all of it.
  const bool is_kept =
      result_.carry == Carry::kept || (result_.carry != Carry::dropped && rules_.selector.keeps(text));
  if (is_kept) entries_.push_back({category_, text});
  result_.consumed = end;
  if (ending == Ending::split) {
    result_.carry = is_kept ? Carry::kept : Carry::dropped;
    result_.splits += is_kept ? 1 : 0;
  } else {
    result_.carry = ending == Ending::missing ? Carry::line_end : Carry::nothing;
  }
}

}  // namespace scribed::tail
