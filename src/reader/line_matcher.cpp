#include "reader/line_matcher.h"

#include <re2/re2.h>

#include <cstring>

#include "util/error.h"

namespace scribed {

LineMatcher::LineMatcher(std::string pattern) : literal_(std::move(pattern)) {
  if (literal_.find_first_of("\\^$.|?*+()[]{}\n") == std::string::npos) return;
  RE2::Options options(RE2::Quiet);
  options.set_never_nl(true);
  options.set_never_capture(true);
  if (const RE2 plain(literal_, options); !plain.ok())
    throw Error("--grep is not an RE2 pattern: {}", plain.error());
  expression_ = std::make_unique<RE2>("(?m)" + literal_, options);
}

LineMatcher::~LineMatcher() = default;

std::size_t LineMatcher::find_match(std::string_view text) const {
  if (!expression_) {
    const void* match = ::memmem(text.data(), text.size(), literal_.data(), literal_.size());
    return match ? static_cast<const char*>(match) - text.data() : std::string_view::npos;
  }
  re2::StringPiece match;
  return expression_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, &match, 1)
             ? match.data() - text.data()
             : std::string_view::npos;
}

}  // namespace scribed
