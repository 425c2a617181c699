#include "filters/pattern.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>

#include "protocols/format/escaping.h"
#include "util/byte_vector.h"
#include "util/error.h"

namespace scribed {
namespace {

constexpr int max_prefix_size = 32;
constexpr char substitute_character = '\x1a';

std::string compute_literal_prefix(const RE2& regex) {
  // PossibleMatchRange() evaluates a word boundary as if the match started the text.
  if (regex.pattern().contains("\\b") || regex.pattern().contains("\\B")) return {};
  std::string min;
  std::string max;
  if (!regex.PossibleMatchRange(&min, &max, max_prefix_size)) return {};
  min.erase(std::ranges::mismatch(min, max).in1, min.end());
  return min.substr(0, min.find(substitute_character));
}

/// As string_view::find(). It compares the first and last byte of `literal` at 16 offsets at a time.
std::size_t find_literal(std::string_view text, std::string_view literal, std::size_t offset) {
  if (literal.size() < 2 || text.size() < literal.size() - 1 + byte_vector_size)
    return text.find(literal, offset);
  const auto first = static_cast<unsigned char>(literal.front());
  const auto last = static_cast<unsigned char>(literal.back());
  const std::size_t offset_count = text.size() - literal.size() + 1;
  for (; offset < offset_count; offset += byte_vector_size) {
    const std::size_t start = std::min(offset, offset_count - byte_vector_size);  // the last one overlaps
    const char* const data = text.data() + start;
    const auto candidates =
        (load_byte_vector(data) == first) & (load_byte_vector(data + literal.size() - 1) == last);
    if (find_first_set_byte(candidates) == byte_vector_size) [[likely]]
      continue;
    for (std::size_t index = offset - start; index < byte_vector_size; ++index) {
      if (candidates[index] != 0 && text.substr(start + index).starts_with(literal)) return start + index;
    }
  }
  return std::string_view::npos;
}

}  // namespace

Pattern::Pattern(const std::string& text) : Pattern(std::make_shared<const RE2>(text, RE2::Quiet)) {
  literal_prefix_ = compute_literal_prefix(*compiled_);
}

Pattern Pattern::compile_latin1(const std::string& text) {
  return Pattern(std::make_shared<const RE2>(text, RE2::Latin1));
}

Pattern::Pattern(std::shared_ptr<const RE2> compiled) : compiled_(std::move(compiled)) {
  if (!compiled_->ok()) throw Error("{}", compiled_->error());
}

std::string_view Pattern::make_matchable(std::string_view text, std::string& storage) const {
  namespace utf = boost::locale::utf;
  if (compiled_->options().encoding() == RE2::Options::EncodingLatin1 || is_valid_utf8(text)) return text;
  storage = text;
  for (auto position = storage.begin(); position != storage.end();) {
    auto next = position;
    const utf::code_point code = utf::utf_traits<char>::decode(next, storage.end());
    if (code == utf::illegal || code == utf::incomplete) {
      *position++ = substitute_character;
    } else {
      position = next;
    }
  }
  return storage;
}

bool Pattern::occurs_in(std::string_view text) const {
  const std::size_t offset = find_literal(text, literal_prefix_, 0);
  if (offset == std::string_view::npos) return false;
  std::string storage;
  text = make_matchable(text, storage);
  return compiled_->Match({text.data(), text.size()}, offset, text.size(), RE2::UNANCHORED, nullptr, 0);
}

bool Pattern::occurs_in_start(std::string_view start) const {
  return compiled_->Match(std::string(start) + 'x', 0, start.size(), RE2::UNANCHORED, nullptr, 0);
}

void Pattern::find_ranges(std::string_view text, std::vector<TextRange>& ranges) const {
  std::size_t offset = find_literal(text, literal_prefix_, 0);
  if (offset == std::string_view::npos) return;
  std::string storage;
  text = make_matchable(text, storage);
  std::array<re2::StringPiece, 2> groups;
  const int group_count = compiled_->NumberOfCapturingGroups() > 0 ? 2 : 1;
  const auto match = [&](RE2::Anchor anchor) {
    return compiled_->Match({text.data(), text.size()}, offset, text.size(), anchor, groups.data(),
                            group_count);
  };
  // Anchored, RE2 finds the groups in one pass over the match instead of three.
  while (offset < text.size() &&
         ((!literal_prefix_.empty() && match(RE2::ANCHOR_START)) || match(RE2::UNANCHORED))) {
    const re2::StringPiece selected = groups[1].data() ? groups[1] : groups[0];
    const std::size_t start = selected.data() - text.data();
    if (!selected.empty()) ranges.push_back({start, start + selected.size()});
    const std::size_t match_end = groups[0].data() - text.data() + groups[0].size();
    offset = find_literal(text, literal_prefix_, match_end + (groups[0].empty() ? 1 : 0));
  }
}

bool TextSelector::keeps(std::string_view text) const {
  const auto occurs = [&](const Pattern& pattern) { return pattern.occurs_in(text); };
  return (include.empty() || std::ranges::any_of(include, occurs)) && std::ranges::none_of(exclude, occurs);
}

}  // namespace scribed
