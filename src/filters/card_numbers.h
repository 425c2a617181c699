#pragma once

#include "filters/pattern.h"

namespace scribed {

/// Appends the ranges of payment card numbers: 13 to 19 digits that pass the Luhn check, whole or in groups
/// between single spaces or hyphens.
void find_card_numbers(std::string_view text, std::vector<TextRange>& ranges);

}  // namespace scribed
