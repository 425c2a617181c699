#include "inputs/tail/lines/encoding.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "util/error.h"

namespace scribed::tail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view replacement = "\xef\xbf\xbd";

// UTF-8, indexed by LineTerminator.
constexpr std::array terminators{"\n"sv,   "\n"sv,     "\v"sv,     "\f"sv,     "\r"sv,
                                 "\r\n"sv, "\u0085"sv, "\u2028"sv, "\u2029"sv, "\0"sv};

struct ByteOrderMark {
  std::string_view bytes;
  std::string_view encoding;
  std::string_view family;
};

// The mark of UTF-32LE starts with that of UTF-16LE, so it comes first.
constexpr std::array byte_order_marks{
    ByteOrderMark{"\xff\xfe\0\0"sv, "utf-32le", "UTF-32"},
    ByteOrderMark{"\0\0\xfe\xff"sv, "utf-32be", "UTF-32"},
    ByteOrderMark{"\xff\xfe"sv, "utf-16le", "UTF-16"},
    ByteOrderMark{"\xfe\xff"sv, "utf-16be", "UTF-16"},
    ByteOrderMark{utf8_bom, "utf-8", "UTF-8"},
};

}  // namespace

Encoding::Encoding(const std::string& name, LineTerminator terminator)
    : terminator_(terminators.at(std::to_underlying(terminator))),
      carriage_return_(terminator == LineTerminator::automatic ? "\r" : "") {
  if (name.empty()) return;
  decoder_ = open_converter("UTF-8", name);
  const Converter encoder = open_converter(name, "UTF-8");
  const auto encode = [&](std::string_view text) {
    convert(encoder, text);
    return converted_;
  };
  // Reading resumes in the middle of a file, so the byte order cannot be left to a byte order mark.
  const std::size_t line_feed_size = encode("\n").size();
  if (line_feed_size == 0 || encode("\n\n").size() != 2 * line_feed_size)
    throw Error("it has no byte order; name one, as in utf-16le, which Windows writes");
  terminator_ = encode(terminator_);
  if (terminator_.starts_with(replacement)) throw Error("it cannot encode the line_terminator");
  carriage_return_ = encode(carriage_return_);
  byte_order_mark_ = encode(utf8_bom);
  unit_size_ = line_feed_size;
}

Encoding::Converter Encoding::open_converter(const std::string& to, const std::string& from) {
  iconv_t converter = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) throw Error("`iconv -l` does not list it");
  return Converter(converter);
}

std::size_t Encoding::convert(const Converter& converter, std::string_view bytes) {
  converted_.clear();
  char* in = const_cast<char*>(bytes.data());
  std::size_t left = bytes.size();
  // Without input, iconv writes what it has held back and returns to its first state.
  const auto run = [&](char** input) {
    std::array<char, 4096> piece;
    char* out = piece.data();
    std::size_t room = piece.size();
    const bool failed = iconv(converter.get(), input, &left, &out, &room) == std::size_t(-1);
    const int error = failed ? errno : 0;
    converted_.append(piece.data(), out);
    return error;
  };
  for (int error = 0; left > 0 && error != EINVAL;) {
    error = run(&in);
    if (error != EILSEQ) continue;
    converted_ += replacement;
    const std::size_t skipped = std::min(unit_size_, left);
    in += skipped;
    left -= skipped;
  }
  run(nullptr);
  return left;
}

std::string_view Encoding::decode(std::string_view bytes) {
  if (convert(decoder_, bytes) > 0) converted_ += replacement;
  return converted_;
}

std::size_t Encoding::find_character_boundary(std::string_view bytes, std::size_t limit) {
  if (!is_plain()) return limit - convert(decoder_, bytes.substr(0, limit));
  for (std::size_t end = limit; end + 3 >= limit; --end) {
    if ((bytes[end] & 0xc0) != 0x80) return end;
  }
  return limit;
}

std::size_t Encoding::find_aligned(std::string_view bytes, std::string_view sequence) const {
  std::size_t offset = bytes.find(sequence);
  while (offset != std::string_view::npos && offset % unit_size_ != 0)
    offset = bytes.find(sequence, offset + 1);
  return offset;
}

void Encoding::check_byte_order_mark(std::string_view head) const {
  const auto mark = std::ranges::find_if(
      byte_order_marks, [&](const ByteOrderMark& candidate) { return head.starts_with(candidate.bytes); });
  if (mark == byte_order_marks.end() || mark->bytes == byte_order_mark_) return;
  throw Error(
      "it is {} text according to its byte order mark; it is not read until the input has encoding={}",
      mark->family, mark->encoding);
}

}  // namespace scribed::tail
