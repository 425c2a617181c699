#pragma once

#include <string>
#include <string_view>

#include "protocols/format/name_template.h"

namespace scribed {

inline constexpr std::size_t max_index_name_size = 255;

/// Makes a sender's text a legal part of an index name, which cannot start a hidden or system index.
std::string escape_index_value(std::string_view value);

/// Declares `index`, and checks that every expansion of it is a legal name.
NameTemplate read_index_template(Options& options, std::string& text);

}  // namespace scribed
