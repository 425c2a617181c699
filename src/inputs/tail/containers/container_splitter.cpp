#include "inputs/tail/containers/container_splitter.h"

#include <algorithm>
#include <utility>

#include "inputs/tail/containers/kubelet_path.h"

namespace scribed::tail {
namespace {

/// How many bytes of the file one message may take beyond `max_bytes`.
constexpr std::size_t max_envelope_overhead = 1024 * 1024;

std::string_view remove_final(std::string_view text, char character) {
  return text.ends_with(character) ? text.substr(0, text.size() - 1) : text;
}

}  // namespace

void ContainerSplitter::OpenMessage::append(std::string_view text,
                                            std::span<const std::string_view> source_lines, Timestamp time) {
  if (texts.empty()) first_time = time;
  last_time = time;
  texts.push_back(text);
  text_size += text.size();
  for (const std::string_view line : source_lines) file_size += lines.emplace_back(line).size();
}

void ContainerSplitter::OpenMessage::clear() {
  texts.clear();
  lines.clear();
  text_size = file_size = 0;
}

LineSplitter::Result ContainerSplitter::split(std::string_view bytes, Flush flush,
                                              std::string_view category) {
  bytes_ = bytes;
  category_ = category;
  result_ = {};
  malformed_count_ = 0;
  entries_.clear();
  entry_streams_.clear();
  arena_.clear();
  for (StreamState& state : states_) {
    state.partial.clear();
    state.group.clear();
  }

  const std::size_t max_line_size = rules_.max_bytes + max_envelope_overhead;
  for (std::string_view rest = bytes; !rest.empty();) {
    result_.is_full = entries_.size() >= LineSplitter::max_entry_count;
    if (result_.is_full) return result_;
    std::string_view line = rest.substr(0, max_line_size);
    if (const std::size_t end = line.find('\n'); end != std::string_view::npos) {
      line = line.substr(0, end + 1);
    } else if (line.size() < max_line_size && flush != Flush::everything) {
      break;
    }
    rest.remove_prefix(line.size());
    add_line(line);
  }
  for (StreamState& state : states_) {
    if (flush == Flush::everything) close_partial(state);
    if (flush != Flush::nothing) close_group(state);
  }
  return result_;
}

void ContainerSplitter::add_line(std::string_view line) {
  std::string_view content = remove_final(line, '\n');
  // NULs remain where a crash has left a hole.
  while (content.starts_with('\0')) content.remove_prefix(1);
  if (content.empty()) return consume_through(line);
  if (const std::optional<Envelope> envelope = parser_.parse(content, arena_))
    return add_envelope(*envelope, line);
  ++malformed_count_;
  add_message(content, 0, OutputStream::unknown, line);
}

void ContainerSplitter::add_envelope(const Envelope& envelope, std::string_view line) {
  for (StreamState& other : states_) {
    if (other.stream != envelope.stream && !other.group.texts.empty() &&
        std::chrono::nanoseconds(envelope.time - other.group.last_time) >= multiline_timeout_)
      close_group(other);
  }
  StreamState& state = states_[std::to_underlying(envelope.stream)];
  if (is_over_limit(state.partial, envelope.text.size())) {
    ++result_.splits;
    close_partial(state);
  }
  if (!envelope.is_partial && state.partial.texts.empty())
    return add_container_line(state, remove_final(envelope.text, '\r'), {&line, 1}, envelope.time);
  state.partial.append(envelope.is_partial ? envelope.text : remove_final(envelope.text, '\r'), {&line, 1},
                       envelope.time);
  if (!envelope.is_partial) close_partial(state);
}

void ContainerSplitter::close_partial(StreamState& state) {
  OpenMessage& partial = state.partial;
  if (partial.texts.empty()) return;
  add_container_line(state, join_texts(partial, ""), partial.lines, partial.first_time);
  partial.clear();
}

void ContainerSplitter::add_container_line(StreamState& state, std::string_view text,
                                           std::span<const std::string_view> lines, Timestamp time) {
  if (!rules_.multiline) return add_message(text, time, state.stream, lines.back());
  const Multiline& multiline = *rules_.multiline;
  const bool is_joined = multiline.pattern.occurs_in(text) != multiline.negate;
  if (multiline.match == Multiline::Match::after && !is_joined) close_group(state);
  if (const std::size_t count = state.group.texts.size();
      count >= multiline.max_lines || is_over_limit(state.group, count + text.size())) {
    ++result_.splits;
    close_group(state);
  }
  state.group.append(text, lines, time);
  if (multiline.match == Multiline::Match::before && !is_joined) close_group(state);
}

void ContainerSplitter::close_group(StreamState& state) {
  OpenMessage& group = state.group;
  if (group.texts.empty()) return;
  add_message(join_texts(group, "\n"), group.first_time, state.stream, group.lines.back());
  group.clear();
}

bool ContainerSplitter::is_over_limit(const OpenMessage& message, std::size_t added_size) const {
  return !message.texts.empty() && (message.text_size + added_size > rules_.max_bytes ||
                                    message.file_size > rules_.max_bytes + max_envelope_overhead);
}

std::string_view ContainerSplitter::join_texts(const OpenMessage& message, std::string_view separator) {
  if (message.texts.size() == 1) return message.texts.front();
  char* const start = arena_.allocate(message.text_size + message.texts.size() * separator.size());
  char* out = start;
  for (const std::string_view text : message.texts) out = put_bytes(put_bytes(out, text), separator);
  return {start, out - separator.size()};
}

void ContainerSplitter::add_message(std::string_view text, Timestamp time, OutputStream stream,
                                    std::string_view last_line) {
  consume_through(last_line);
  if (!rules_.selector.keeps(text)) return;
  for (; text.size() > rules_.max_bytes; ++result_.splits) {
    const std::size_t size =
        std::max<std::size_t>(encoding_.find_character_boundary(text, rules_.max_bytes), 1);
    entries_.push_back({category_, text.substr(0, size), time});
    text.remove_prefix(size);
  }
  entries_.push_back({category_, text, time});
  entry_streams_.resize(entries_.size(), stream);
}

void ContainerSplitter::consume_through(std::string_view line) {
  result_.consumed = std::max<std::size_t>(result_.consumed, line.data() + line.size() - bytes_.data());
}

std::string ContainerSplitter::get_open_lines() const {
  std::vector<std::string_view> lines;
  for (const StreamState& state : states_) {
    for (const OpenMessage* message : {&state.group, &state.partial})
      std::ranges::copy_if(message->lines, std::back_inserter(lines), [this](std::string_view line) {
        return line.data() < bytes_.data() + result_.consumed;
      });
  }
  std::ranges::sort(lines, {}, [](std::string_view line) { return line.data(); });
  std::string text;
  for (const std::string_view line : lines) text += line;
  return text;
}

void ContainerSplitter::stamp_entries(const MetadataFactory& factory, std::string_view path,
                                      Timestamp receive_time) {
  std::vector<Attribute> attributes;
  for (const Attribute& attribute : parse_kubelet_path(path)) {
    if (!attribute.value.empty()) attributes.push_back(attribute);
  }
  std::array<Metadata, 3> metadata_by_stream;
  const auto create_metadata = [&](OutputStream stream) {
    metadata_by_stream[std::to_underlying(stream)] =
        factory.create(arena_, {.source = path, .attributes = attributes});
  };
  create_metadata(OutputStream::unknown);
  attributes.push_back({"stream", "stdout"});
  create_metadata(OutputStream::standard_output);
  attributes.back().value = "stderr";
  create_metadata(OutputStream::standard_error);
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    Entry& entry = entries_[index];
    entry.metadata = metadata_by_stream[std::to_underlying(entry_streams_[index])];
    if (entry.time <= 0) entry.time = receive_time;
  }
}

}  // namespace scribed::tail
