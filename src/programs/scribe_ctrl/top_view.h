#pragma once

#include "programs/scribe_ctrl/terminal.h"
#include "programs/scribe_ctrl/top_model.h"

namespace scribed {

/// Every row in full and without colour, for a pipe.
std::vector<std::string> draw_report(const TopModel& model);

/// One screen: the totals, the rows around the selected one, and its stores. `error_text` says why the
/// figures are stale, if they are.
std::vector<ScreenLine> draw_screen(const TopModel& model, const ScreenSize& size, std::size_t selected,
                                    const std::string& error_text);

/// How many rows such a screen has room for.
std::size_t page_length(const ScreenSize& size);

}  // namespace scribed
