#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace scribed {

/// The number of insertions, deletions, substitutions and transpositions of adjacent bytes that turn `a` into
/// `b` (optimal string alignment distance).
std::size_t get_edit_distance(std::string_view a, std::string_view b);

/// "; did you mean 'X'?" for the candidate nearest to `word`, or nothing if none is near.
std::string suggestion(std::string_view word, std::span<const std::string> candidates);

}  // namespace scribed
