#pragma once

#include <string>
#include <string_view>

namespace scribed {

/// Converts the Markdown of configuration_reference() to sections of scribe.conf(5). Each table row becomes a
/// tagged paragraph.
std::string convert_reference_to_roff(std::string_view markdown);

}  // namespace scribed
