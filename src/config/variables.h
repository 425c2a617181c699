#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/syntax.h"

namespace scribed {

struct Expansion {
  std::string text;
  /// Each names a variable or a malformed reference, and never a variable's value.
  std::vector<std::string> errors;
};

/// Replaces `${NAME}`, `${NAME:-default}`, and the escape `$${`, which stands for `${`. A variable's value is
/// not expanded again.
Expansion expand_variables(std::string_view text, const ConfigSources& sources);

/// The index of the first '#' that is outside quoted words, or the size of `raw`.
std::size_t find_comment_start(std::string_view raw);

}  // namespace scribed
